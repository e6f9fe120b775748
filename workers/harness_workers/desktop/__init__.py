"""Real Linux programs on an X display, served as a desktop or as a game."""
