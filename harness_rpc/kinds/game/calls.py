"""A game has no calls of its own."""

CALLS = ()
