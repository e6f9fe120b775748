"""A browser's commands, between dicts and messages."""

from harness_rpc.kinds.screen.commands import ScreenCommands
from harness_rpc.kinds.values import or_malformed

COMMANDS = ScreenCommands("browser")
pack, unpack = or_malformed(COMMANDS.pack), COMMANDS.unpack
