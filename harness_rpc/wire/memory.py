"""Tunes malloc so that large messages do not cause page faults on every call."""


def keep_freed_pages() -> None:
    """Stops glibc from returning each freed image's pages to the kernel.

    glibc raises its mmap and trim thresholds to the largest block freed so far, up to 32 MiB (see
    mallopt(3)). So allocate and free one. It is never touched, and explicit settings still hold.
    """
    bytes(31 << 20)
