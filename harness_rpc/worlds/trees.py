"""Lists what an untrusted program left in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path


def walk(root: Path, skip: bytes = b"") -> Iterator[tuple[bytes, os.DirEntry[bytes]]]:
    """All but folders, by their paths below `root`. No link is followed, and no `skip` entered.

    What has the name `skip`, in any letter case, is listed even if it is a folder.
    """
    top, pending = os.fsencode(root) + b"/", [b""]
    while pending:
        prefix = pending.pop()
        with os.scandir(top + prefix) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False) and entry.name.lower() != skip:
                    pending.append(prefix + entry.name + b"/")
                else:
                    yield prefix + entry.name, entry
