"""Stands in for a worker that speaks the HTTP API, which gains the shield, gRPC and the runner."""
