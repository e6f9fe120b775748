"""Reads accessibility trees. It runs under the system's Python, and imports nothing else of ours."""
