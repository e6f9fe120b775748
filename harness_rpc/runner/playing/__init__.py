"""Plays a plan's episodes, each slot with a worker and an agent."""
