from harness_rpc.episodes.logs import *  # noqa: F403  # ALIAS
