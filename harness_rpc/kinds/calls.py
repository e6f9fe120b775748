"""A kind's read-only call, with the error handling that all such calls share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from google.protobuf.message import Message

from harness_rpc.errors import BadRequest
from harness_rpc.kinds.reasons import Rejection, show
from harness_rpc.kinds.values import unknown_field
from harness_rpc.suggestions import suggest
from harness_rpc.v1 import profile_pb2

MAX_REQUEST_BYTES = 1 << 20

Request = TypeVar("Request", bound=Message)
Response = TypeVar("Response", bound=Message)


@dataclass(frozen=True)
class KindCall(Generic[Request, Response]):
    """One read-only call, such as `fk` or `elements`, as four conversions.

    The client runs `pack`, the gate `arguments` and `fill`, and the client `result`. The first
    three wrap the kind's own functions below, which may raise Rejection.
    """

    name: str
    request: type[Request]
    reply: type[Response]
    parameters: tuple[str, ...]
    """The client's argument names, in their positional order."""
    write_request: Callable[[dict[str, Any]], Request]
    read_request: Callable[[Request, profile_pb2.Profile], dict[str, Any]]
    write_reply: Callable[[object, Response], None]
    result: Callable[[Response], dict[str, Any]]
    """A reply as plain dicts and lists."""
    plain_fields: Callable[[profile_pb2.Profile], dict[str, Any]] = lambda profile: {}
    """The fields of a request that every sound worker can answer."""

    def pack(self, given: Mapping[str, object]) -> Request:
        """The client's arguments as a request; None counts as left out. Raises BadRequest."""
        for key in given:
            if key not in self.parameters:
                remedy = suggest(key, self.parameters)
                raise BadRequest(f"{self.name} has no argument {show(key)}; {remedy}")
        try:
            return self.write_request({k: value for k, value in given.items() if value is not None})
        except Rejection as error:
            raise BadRequest(f"{self.name}: {error}") from None

    def arguments(self, request: Request, profile: profile_pb2.Profile) -> dict[str, Any]:
        """A request as the worker's arguments, with defaults. Raises BadRequest."""
        try:
            if (size := request.ByteSize()) > MAX_REQUEST_BYTES:
                raise BadRequest(f"the request has {size} bytes, above {MAX_REQUEST_BYTES}")
            if unknown := unknown_field(request, "fields"):
                raise BadRequest(unknown.message)
            return self.read_request(request, profile)
        except (Rejection, BadRequest) as error:
            raise BadRequest(f"{self.name}: {error}") from None

    def fill(self, result: object, reply: Response) -> None:
        """Puts the worker's result into a reply. Raises ValueError if it is unusable."""
        try:
            self.write_reply(result, reply)
        except KeyError as error:
            raise ValueError(f"the result of {self.name} lacks {error}") from None
        except (Rejection, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise ValueError(f"the result of {self.name} is unusable: {error}") from None
