from harness_rpc.client.blocking_io import BLOCKING_IO, run_sync  # ALIAS

WAITER, finish = BLOCKING_IO, run_sync  # ALIAS
