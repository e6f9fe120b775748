"""Stands in for a worker that speaks the HTTP form, which gains the shield, gRPC and the runner."""
