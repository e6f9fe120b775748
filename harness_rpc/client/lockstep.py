from harness_rpc.client.interleaved_io import INTERLEAVED_IO, run_all  # ALIAS

WAITER, finish_all = INTERLEAVED_IO, run_all  # ALIAS
