"""The 130 pages of MiniWoB++, served from the package `miniwob`."""
