"""The table of calls, read from the proto's own descriptors."""

import re
from dataclasses import dataclass
from typing import Any

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from harness_rpc.errors import BadRequest, LimitExceeded
from harness_rpc.v1 import browser_pb2, common_pb2, desktop_pb2, robot_pb2, worker_pb2

# A list of empty entries takes some twenty times its size once parsed.
MAX_REQUEST_BYTES = 8 << 20
MAX_REPLY_BYTES = 256 << 20
MAX_BATCH = 4096


@dataclass(frozen=True, slots=True)
class Rpc:
    name: str  # in snake case, as the worker's method is called
    service: str
    method: str
    access: int
    request: Any  # message classes
    response: Any

    @property
    def path(self) -> str:
        return f"/{self.service}/{self.method}"

    def parse(self, data: bytes | bytearray) -> Any:
        try:
            return self.request.FromString(data)
        except DecodeError:
            raise BadRequest(f"the {self.method} request is malformed") from None

    def is_watching(self, request: Any) -> bool:
        """Whether the call waits for a later frame."""
        return self.name == "observe" and request.HasField("after_frame")

    @classmethod
    def of(cls, method: MethodDescriptor) -> "Rpc":
        options: Any = method.GetOptions()
        return cls(
            name=re.sub(r"(?<=.)([A-Z])", r"_\1", method.name).lower(),
            service=method.containing_service.full_name,
            method=method.name,
            access=options.Extensions[common_pb2.access],
            request=GetMessageClass(method.input_type),
            response=GetMessageClass(method.output_type),
        )


RPCS: dict[str, Rpc] = {
    rpc.name: rpc
    for module in (worker_pb2, desktop_pb2, browser_pb2, robot_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for rpc in map(Rpc.of, service.methods)
}

# These carry other calls and are no calls of their own.
STREAMS = frozenset({"control", "watch"})


def check_request_size(size: int) -> None:
    if size > MAX_REQUEST_BYTES:
        raise LimitExceeded(f"the request has {size} bytes; the limit is {MAX_REQUEST_BYTES}")


def serialise_reply(reply: Any) -> bytes:
    data: bytes = reply.SerializeToString()
    check_reply_size(len(data))
    return data


def check_reply_size(size: int) -> None:
    if size > MAX_REPLY_BYTES:
        raise LimitExceeded(f"the reply has {size} bytes; the limit is {MAX_REPLY_BYTES}")
