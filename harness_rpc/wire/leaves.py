from harness_rpc.wire.diff import differences, flatten  # ALIAS

leaves, unequal = flatten, differences  # ALIAS
