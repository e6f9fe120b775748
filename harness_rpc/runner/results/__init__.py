"""A run's folder: its names and formats, and how it is written and read."""
