"""Keeps large messages from costing more in page faults than in work."""


def keep_freed_pages() -> None:
    """glibc gives a freed image's pages back at once, and faults them in again for the next.

    It raises its thresholds to the largest block that it has seen freed, up to 32 MiB (mallopt(3)).
    This block is never touched, and a program's own malloc settings still hold.
    """
    bytes(31 << 20)
