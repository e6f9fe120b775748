from harness_rpc.kinds.browser.origins import origin_pattern as origin_pattern  # ALIAS
