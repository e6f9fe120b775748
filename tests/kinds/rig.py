"""Sends commands to a shield the way they travel: packed, serialised and parsed."""

from harness_rpc.kinds import Reason, build_profile, kind_of
from harness_rpc.v1.profile_pb2 import Command

UNKNOWN_FIELD = b"\xf8\x07\x01"


class World:
    def __init__(self, state=None, **calls):
        self.now, self.calls = state or {}, calls

    def state(self):
        return self.now

    def has(self, name):
        return name in self.calls

    def call(self, name, **arguments):
        return self.calls[name](**arguments)


class Rig:
    def __init__(self, facts, world=None):
        self.world = world or World()
        self.profile = build_profile({"name": "test", **facts}, None, list(self.world.calls))
        self.kind = kind_of(self.profile)
        self.shield = self.kind.shield(self.profile, self.world)
        self.period = 0

    def pack(self, command):
        message = Command()
        self.kind.pack(command, message)
        return message

    def send(self, command):
        """Runs the command if it passes, and gives the names of the checks that it failed."""
        message = command if isinstance(command, Command) else self.pack(command)
        message = Command.FromString(message.SerializeToString())
        self.plain, reasons = self.shield.check(message, self.period)
        self.reasons = [Reason.from_message(reason) for reason in reasons]
        if not reasons:
            self.shield.commit(self.period)
            self.period += 1
        return [reason.check for reason in reasons]

    def ask(self, name, answer, **arguments):
        """Gives what the worker is asked, and what the client gets of its answer."""
        call = self.kind.calls[name]
        request = call.request.FromString(call.pack(arguments).SerializeToString())
        asked, reply = call.arguments(request, self.profile), call.reply()
        call.fill(answer, reply)
        return asked, call.result(call.reply.FromString(reply.SerializeToString()))
