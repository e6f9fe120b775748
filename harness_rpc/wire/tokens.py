"""What a token may look like, and how long a run's lock on a worker without one lasts."""

import re

from harness_rpc.errors import ConfigError

MAX_TOKEN_CHARS = 1024
LOCK_SECONDS, LOCK_RENEWAL_SECONDS = 5.0, 0.5


def check_token(token: str) -> str:
    """Gives the token without the white space that a file or a paste leaves around it."""
    bare = token.strip()
    if token and not (len(bare) <= MAX_TOKEN_CHARS and re.fullmatch("[!-~]+", bare)):
        raise ConfigError(
            f"a token (HARNESS_WORKER_TOKEN) must be 1 to {MAX_TOKEN_CHARS} printable ASCII "
            "characters with no space"
        )
    return bare
