"""@attempts.jsonl, which has a line for each attempt that was begun, so that a lost one shows."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

import msgspec

from harness_rpc.episodes.summary import EpisodeId
from harness_rpc.runner.results.reading import read_file

_decoder = msgspec.json.Decoder(tuple[EpisodeId, int])


def attempt_line(episode: EpisodeId, number: int) -> bytes:
    """The line for an episode's attempt with this number, counted from 1."""
    return msgspec.json.encode([episode, number]) + b"\n"


def read_attempts(file: Path) -> Counter[EpisodeId]:
    """How many attempts were begun at each episode. A run of 0.1.0 has no such file."""
    attempts = Counter[EpisodeId]()
    for line in read_file(file).splitlines():
        with suppress(ValueError):  # cut short, so that attempt never started
            episode, number = _decoder.decode(line)
            attempts[episode] = max(attempts[episode], number)
    return attempts
