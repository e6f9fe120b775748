from harness_rpc.kinds.screen.probes import idle_command as idle_command
from harness_rpc.kinds.screen.probes import probe_commands as probe_commands
