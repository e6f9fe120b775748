"""Serves one worker over gRPC and the local lane."""

from harness_rpc.server.settings import ServerSettings

__all__ = ["ServerSettings"]
