"""Connects workers and agents to the tools that people already use."""
