"""A desktop's commands: as messages, as captions, and those that `harness check` tries."""

from harness_rpc.kinds.screen.commands import ScreenCommands, caption, idle_command, probe_commands
from harness_rpc.kinds.values import or_malformed

__all__ = ["caption", "idle_command", "pack", "probe_commands", "unpack"]

COMMANDS = ScreenCommands("desktop")
pack, unpack = or_malformed(COMMANDS.pack), COMMANDS.unpack
