from harness_rpc.episodes.waiting import *  # noqa: F403  # ALIAS
