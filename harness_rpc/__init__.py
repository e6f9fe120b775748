"""Serve environments to agents, check every command, and score the runs."""
