from harness_rpc.wire.json_codec import *  # noqa: F403  # ALIAS
