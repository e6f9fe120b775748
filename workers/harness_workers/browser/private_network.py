from harness_rpc.isolation.network import NetworkNamespace

PrivateNetwork = NetworkNamespace  # ALIAS
