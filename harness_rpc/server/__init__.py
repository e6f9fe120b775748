"""Serves one worker over gRPC, the local lane or HTTP."""
