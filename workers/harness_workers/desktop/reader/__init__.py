"""Reads accessibility trees. It runs under the system's Python, so it imports nothing of ours."""
