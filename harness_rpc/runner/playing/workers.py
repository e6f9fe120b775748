from harness_rpc.episodes.workers import *  # noqa: F403  # ALIAS
