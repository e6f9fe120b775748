"""The scenarios that ship with ViZDoom, played with keyboard and mouse."""
