from harness_rpc.addresses import *  # noqa: F403  # ALIAS
