from harness_rpc.episodes.summary import *  # noqa: F403  # ALIAS
