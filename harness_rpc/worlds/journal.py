from harness_rpc.worlds.context import as_json_data as as_json_data  # ALIAS
