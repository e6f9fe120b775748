"""Suggestions for a misspelled name, for error messages."""

import difflib
from collections.abc import Iterable


def suggest(wrong: object, choices: Iterable[str]) -> str:
    """Words the hint that ends an error about an unknown name.

    Args:
        wrong: The value that was given.
        choices: The valid names.

    Returns:
        "did you mean 'x'?" if a choice is close, or else the first 30 choices.
    """
    by_lower = {choice.lower(): choice for choice in choices}
    if isinstance(wrong, str) and (
        near := difflib.get_close_matches(wrong[:100].lower(), by_lower, n=1)
    ):
        return f"did you mean {by_lower[near[0]]!r}?"
    names = list(by_lower.values())
    return f"choose from: {', '.join(names[:30]) or '(none)'}{', ...' if names[30:] else ''}"
