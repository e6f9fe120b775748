"""The built-in packages. Each is laid out just as a user's package is."""
