from harness_rpc.kinds.screen.captions import caption as caption
