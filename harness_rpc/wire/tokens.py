"""What a token may look like."""

import re

from harness_rpc.errors import ConfigError

MAX_TOKEN_CHARS = 1024


def check_token(token: str) -> str:
    """Gives the token without the white space that a file or a paste leaves around it."""
    bare = token.strip()
    if token and not (len(bare) <= MAX_TOKEN_CHARS and re.fullmatch("[!-~]+", bare)):
        raise ConfigError(
            f"a token (HARNESS_WORKER_TOKEN) must be 1 to {MAX_TOKEN_CHARS} printable ASCII "
            "characters with no space"
        )
    return bare
