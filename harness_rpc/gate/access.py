"""Checks the access that each RPC declares in its proto."""

from collections.abc import Container, Iterable

from harness_rpc.errors import HarnessError
from harness_rpc.v1.common_pb2 import ACCESS_ACT, ACCESS_UNSPECIFIED
from harness_rpc.wire.rpcs import Rpc


def check_declarations(rpcs: Iterable[Rpc], shielded: Container[str]) -> None:
    """Raises if an RPC declares no access, or acts without being one of the `shielded`."""
    for rpc in rpcs:
        if rpc.access == ACCESS_UNSPECIFIED:
            raise HarnessError(f"the RPC {rpc.method} declares no access")
        if rpc.access == ACCESS_ACT and rpc.name not in shielded:
            raise HarnessError(f"the RPC {rpc.method} acts, but has no shield")
