"""Runs an agent in a process of its own for each episode, and isolates it."""
