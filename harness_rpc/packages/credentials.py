"""Keeps the secrets in addresses out of files and messages."""

import re
from urllib.parse import SplitResult, urlsplit

from harness_rpc.errors import ConfigError

LOOPBACK = ("localhost", "127.0.0.1", "::1")
_SSH_PASSWORD = re.compile(r"(ssh://[^/:@\s]*):[^@\s]*@")
# A password whose '/' was not escaped, as opposed to a port.
_LOOSE_PASSWORD = re.compile(r"(?<=://)[^/:@\s\[]*:(?!\d+(?:[/?#\s]|$))[^@\s]*@(?:[^/\s]*@)?")
_USER = re.compile(r"(?<=://)(?<!ssh://)[^/\s]*@")
_QUERY = re.compile(r"(://[^?\s]{0,2000})\?[^#\s]*")


def split_address(url: str) -> SplitResult:
    """`urlsplit`, with an error that can't show a password."""
    try:
        parts = urlsplit(url)
        if parts.port == 0 or not url.isprintable():
            raise ValueError
    except ValueError:
        raise ConfigError(
            f"{url.partition('://')[0]}://... is no valid address; check its port, and write "
            "a password's special characters with %"
        ) from None
    return parts


def without_login(parts: SplitResult) -> SplitResult:
    return parts._replace(netloc=parts.netloc.rpartition("@")[2])


def redact_logins(text: str) -> str:
    """`text` without the user and password of any address in it. An SSH user stays."""
    return _USER.sub("", _LOOSE_PASSWORD.sub("", _SSH_PASSWORD.sub(r"\1@", text)))


def redact(text: str) -> str:
    """`text` without the logins and the queries of its addresses. A query may hold a key."""
    return _QUERY.sub(r"\1", redact_logins(text))


def one_line(output: str) -> str:
    """A tool's error output as one short line (its start and its end), with no secrets."""
    text = " ".join(redact(output).split())
    return text if len(text) <= 700 else f"{text[:300]} ... {text[-400:]}"
