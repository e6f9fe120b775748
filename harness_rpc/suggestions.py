"""The remedy for a wrong name."""

import difflib
from collections.abc import Iterable


def suggest(wrong: object, choices: Iterable[str]) -> str:
    """Gives "did you mean 'x'?" or, where nothing is near, the choices."""
    by_lower = {choice.lower(): choice for choice in choices}
    if isinstance(wrong, str) and (
        near := difflib.get_close_matches(wrong[:100].lower(), by_lower, n=1)
    ):
        return f"did you mean {by_lower[near[0]]!r}?"
    names = list(by_lower.values())
    return f"choose from: {', '.join(names[:30]) or '(none)'}{', ...' if names[30:] else ''}"
