"""What the kinds `desktop` and `browser` share. It is no kind itself."""
