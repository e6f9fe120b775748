"""Files in pieces, as they travel between the driver and a node."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

BATCH_BYTES = 16 << 20
_ENTRY_BYTES = 256  # what a piece counts for besides its data
_MAX_DEPTH = 64
_MAX_NAME_BYTES = 2000


class Piece(NamedTuple):
    name: str  # a relative path
    mode: int
    data: bytes  # more of a file, or where a link leads


Batch = list[Piece]


def pieces_of(path: Path, name: str, follow: bool = False) -> Iterator[Piece]:
    """Of one file, link or empty folder. A pipe or a socket has none."""
    mode = path.stat(follow_symlinks=follow).st_mode
    if stat.S_ISLNK(mode):
        yield Piece(name, mode, os.fsencode(path.readlink()))
    elif stat.S_ISDIR(mode):
        yield Piece(name, mode, b"")
    elif stat.S_ISREG(mode):
        with path.open("rb") as file:
            while len(data := file.read(BATCH_BYTES)) == BATCH_BYTES:
                yield Piece(name, mode, data)
            yield Piece(name, mode, data)


def pieces_under(folder: Path, max_bytes: int, left_out: list[str]) -> Iterator[Piece]:
    """Of a folder that an agent filled. It follows no link, and names what can't travel."""
    pending = [folder] if folder.is_dir() and not folder.is_symlink() else []
    while pending:
        path = pending.pop()
        name = path.relative_to(folder.parent)
        try:
            status = path.lstat()
            cost = status.st_size + _ENTRY_BYTES
            too_deep = len(name.parts) > _MAX_DEPTH + 1 or len(bytes(name)) > _MAX_NAME_BYTES
            if cost > max_bytes or too_deep:
                left_out.append(str(name))
                continue
            max_bytes -= cost
            yield from pieces_of(path, str(name))
            if stat.S_ISDIR(status.st_mode):
                pending += path.iterdir()
        except PermissionError:
            left_out.append(str(name))


def batches(pieces: Iterable[Piece]) -> Iterator[tuple[Batch, bool]]:
    """Each with whether another follows. There is always one."""
    batch, size = Batch(), 0
    for piece in pieces:
        if size >= BATCH_BYTES:
            yield batch, True
            batch, size = [], 0
        batch.append(piece)
        size += len(piece.data) + _ENTRY_BYTES
    yield batch, False


def write(batch: Batch, folder: Path) -> None:
    """Into a folder that held nothing before the first batch."""
    for name, mode, data in batch:
        path = folder / name
        (path if stat.S_ISDIR(mode) else path.parent).mkdir(parents=True, exist_ok=True)
        if stat.S_ISLNK(mode):
            path.symlink_to(os.fsdecode(data))
        elif stat.S_ISREG(mode):
            with path.open("ab") as file:
                file.write(data)
            if mode & stat.S_IXUSR:
                path.chmod(0o755)
