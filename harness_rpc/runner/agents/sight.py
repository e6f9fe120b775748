from harness_rpc.runner.agents.mounts import Secrets as Secrets  # ALIAS
