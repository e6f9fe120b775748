"""Plays a run on a Ray cluster. The run's own process, Ray's driver, alone writes the results."""
