"""Makes the known test runners report each test, and collects their reports."""

import contextlib
import os
import re
import shutil
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness_rpc.trees import unlock_folders, walk
from harness_rpc.worlds.code.commands import programs_of

MOUNT = "/reports"
MAX_REPORT_BYTES = 256 << 20
# pytest expands variables in this name. Only a run that a test starts has this one, so its report
# goes elsewhere.
_PIPE = "$PYTEST_CURRENT_TEST"
_SCRIPT = "unittest_junit.py"
_PYTEST_OPTIONS = f"--junitxml={MOUNT}/{_PIPE} --continue-on-collection-errors --maxfail=0"
# These match a command whose words are joined by NUL, and so also within a shell's script.
_UNITTEST = re.compile(r"-m[ \0]+unittest(?![\w.])")
_NODE = re.compile(r"\bnode([ \0])(?:-\S+?\1)*?--test(?![\w-])(?![^;&|\n]*--test-reporter)")
_OWN_REPORT = re.compile(r"--junit-?xml[= \0]['\"]?(?:/workspace/)?([^\s\0'\";&|]+)")
_USUAL_REPORTS = {
    "mvn": "**/target/surefire-reports/TEST-*.xml",
    "gradle": "**/build/test-results/**/TEST-*.xml",
}


class Reporting:
    """One run of a test command, set up to report in JUnit XML.

    Attributes:
        command: The command to run in place of the given one.
        variables: What it needs in its environment.
        is_known: Whether a report must come. pytest also reports when a script starts it.
    """

    def __init__(self, command: Sequence[str], pattern: str | None) -> None:
        given, programs = "\0".join(command), set(programs_of(command))
        text = _UNITTEST.sub(f"{MOUNT}/{_SCRIPT}", given)
        text = _NODE.sub(_with_node_reporters, text)
        self._by_node = re.findall(rf"{MOUNT}/(node-\d+\.xml)", text)
        self.command = text.split("\0")
        self.variables = {"PYTEST_ADDOPTS": _PYTEST_OPTIONS}
        self.is_known = bool(pattern or text != given or programs & {"pytest", "py.test"})
        usual = [_USUAL_REPORTS.get(program.removesuffix("w")) for program in programs]
        self._patterns = list(filter(None, [pattern, *_OWN_REPORT.findall(given), *usual]))

    @contextlib.contextmanager
    def collect(self, folder: Path, tree: Path) -> Iterator[list[bytes]]:
        """Makes `folder`, to be mounted at MOUNT. After the block, the list holds the reports.

        Python's runners write to a pipe, so a later report can't replace an earlier one.
        """
        for file in list(_plain_files(tree, self._patterns)):
            file.unlink()  # It came with the patch or the repository.
        folder.mkdir()
        shutil.copy(Path(__file__).with_name(_SCRIPT), folder)
        os.mkfifo(folder / _PIPE)
        write_fd = os.open(folder / _PIPE, os.O_RDWR)  # keeps the pipe open between two runs
        reports: list[bytes] = []

        def read() -> None:
            reports.append(pipe.read(MAX_REPORT_BYTES))
            while pipe.read(1 << 20):
                pass

        with (folder / _PIPE).open("rb") as pipe:
            (reader := threading.Thread(target=read, daemon=True)).start()
            try:
                yield reports
            finally:
                os.close(write_fd)
                reader.join()
        room = MAX_REPORT_BYTES
        for file in (*_plain_files(folder, self._by_node), *_plain_files(tree, self._patterns)):
            with contextlib.suppress(OSError), file.open("rb") as report:
                reports.append(report.read(room))
                room -= len(reports[-1])


def _with_node_reporters(match: re.Match[str]) -> str:
    words = [match[0]]
    for reporter, place in (("spec", "stdout"), ("junit", f"{MOUNT}/node-{match.start()}.xml")):
        words += [f"--test-reporter={reporter}", f"--test-reporter-destination={place}"]
    return match[1].join(words)


def _plain_files(root: Path, patterns: Sequence[str]) -> Iterator[Path]:
    """The matches within `root` to which no link leads."""
    if patterns:
        unlock_folders(root)
        shapes = re.compile("|".join(map(_as_regex, patterns)).encode())
        for name, entry in walk(root):
            if entry.is_file(follow_symlinks=False) and shapes.fullmatch(name):
                yield root / os.fsdecode(name)


def _as_regex(pattern: str) -> str:
    escaped = re.escape(os.path.normpath(pattern))
    return escaped.replace(r"\*\*/", "(?:.*/)?").replace(r"\*", "[^/]*")
