"""Serves one worker over gRPC and the local lane."""

from harness_rpc.server.settings import Settings

__all__ = ["Settings"]
