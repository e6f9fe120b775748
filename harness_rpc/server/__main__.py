"""A worker's process, as `launch` and `harness serve` start it."""

import sys

from harness_rpc.server.process import ServerProcess

ServerProcess().run(int(sys.argv[1]) if len(sys.argv) > 1 else None)
