"""Who may make which call."""

from collections.abc import Container, Iterable
from hmac import compare_digest

from harness_rpc.errors import HarnessError, PermissionDenied, Unauthenticated
from harness_rpc.v1.common_pb2 import ACCESS_ACT, ACCESS_RUN, ACCESS_UNSPECIFIED
from harness_rpc.wire.rpcs import Rpc


def check_declarations(rpcs: Iterable[Rpc], shielded: Container[str]) -> None:
    """No server starts with a call that anyone could make, or that acts past the shield."""
    for rpc in rpcs:
        if rpc.access == ACCESS_UNSPECIFIED:
            raise HarnessError(f"the RPC {rpc.method} declares no access")
        if rpc.access == ACCESS_ACT and rpc.name not in shielded:
            raise HarnessError(f"the RPC {rpc.method} acts, but has no shield")


def authorise(rpc: Rpc, token: bytes, run_token: bytes, agent_token: bytes | None) -> bool:
    """Whether the caller is the run. With no run token set, the run is whoever shows none."""
    if agent_token and compare_digest(token, agent_token):
        if rpc.access == ACCESS_RUN:
            raise PermissionDenied(f"{rpc.name} belongs to the run; an agent's token can't call it")
        return False
    if compare_digest(token, run_token):
        return True
    if not token:
        raise Unauthenticated("this worker needs a token: set HARNESS_WORKER_TOKEN or pass token=")
    raise Unauthenticated("the token is neither the run's nor that of the current episode's agent")
