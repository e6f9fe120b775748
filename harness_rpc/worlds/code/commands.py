"""Analyses a test command: which files control it, and whether it failed to start."""

import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator, Sequence
from itertools import dropwhile, groupby, pairwise

DEFAULT_PROTECTED = (
    *("test/", "tests/", "spec/", "__tests__/", "testdata/"),
    *("test.*", "tests.*", "test_*", "*_test.*", "*_tests.*", "*.test.*", "*.spec.*", "*_spec.*"),
)
# These are protected whatever else is: they configure a runner, or are loaded in its place.
RUNNERS_FILES = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini"),
    *("noxfile.py", "jest.config.*", "vitest.config.*", ".mocharc.*", ".npmrc", ".gitattributes"),
    *("sitecustomize*", "usercustomize*", "__pycache__/", "*.dist-info/", "*.egg-info/"),
    *(
        f"/{module}{ending}"
        for module in ("pytest", "_pytest", "pluggy", "iniconfig", "unittest")
        for ending in (".py", ".pyc", "/")
    ),
)
# The coder may change these files, except for the part that each function extracts.
_TEST_SETTINGS: dict[bytes, Callable[[str], object]] = {
    b"pyproject.toml": lambda text: tomllib.loads(text)["tool"]["pytest"],
    b"setup.cfg": lambda text: re.findall(r"(?ms)^\[tool:pytest\].*?(?=\s*^\[|\s*\Z)", text),
    b"package.json": lambda text: {
        key: value for key, value in json.loads(text).items() if key in ("scripts", "jest", "mocha")
    },
}
FILES_WITH_TEST_SETTINGS = frozenset(_TEST_SETTINGS)

_INTERPRETER = re.compile(r"(.*/)?((ba|da|z)?sh|python[\d.]*|node|ruby|perl)")
_PREFIX = re.compile(r"\w+=.*|env|exec|time", re.S)
_SEPARATORS = "();|&\n"
_NOT_EXECUTABLE, _NOT_FOUND = 126, 127
_NO_PROGRAM = re.compile(r"^bwrap: execvp |: No module named (pytest|tox|nox)$")
_NO_SCRIPT = re.compile(r"can(no|')t open", re.I)


def scripts_of(command: Sequence[str]) -> Iterator[str]:
    """The scripts and makefiles that a command runs, as /paths from the repository's root."""
    folder = "/"
    for words in _simple_commands(command):
        program, *rest = [*dropwhile(_PREFIX.fullmatch, words), ""]
        operand = next((word for word in rest if not word.startswith("-")), "")
        names = []
        if program == "cd":
            folder = _repository_path(folder, operand)
        elif program == "make":
            names = ["GNUmakefile", "makefile", "Makefile"]
        elif _INTERPRETER.fullmatch(program):
            flags = rest[: rest.index(operand)]
            names = [] if "-m" in flags or "-c" in flags else [operand]
        elif "/" in program:
            names = [program]
        yield from (_repository_path(folder, name) for name in names if name)


def programs_of(command: Sequence[str]) -> Iterator[str]:
    """The names of the programs that a command runs, also by `python -m` or `uv run`."""
    for words in _simple_commands(command):
        rest = list(dropwhile(_PREFIX.fullmatch, words))
        yield from map(posixpath.basename, rest[:1])
        yield from (name for word, name in pairwise(rest) if word in ("-m", "run"))


def settings_for_tests(name: bytes, content: bytes) -> object:
    """The part of a file that configures the tests, or None if it has none or is malformed."""
    try:
        return _TEST_SETTINGS[name](content.decode("utf-8-sig")) or None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def failed_to_start(command: Sequence[str], status: int | None, last_line: str) -> bool:
    """Whether the test program could not be started, as opposed to a test that failed.

    Python and dash report a missing module or script with the same statuses as failing tests use,
    so only their last line of output tells the two apart.
    """
    if not status:
        return False
    named = any(posixpath.basename(script) in last_line for script in scripts_of(command))
    no_script = named and (status == _NOT_EXECUTABLE or _NO_SCRIPT.search(last_line))
    return bool(status == _NOT_FOUND or no_script or _NO_PROGRAM.search(last_line))


def _simple_commands(command: Sequence[str]) -> list[Sequence[str]]:
    if len(command) < 3 or not re.fullmatch(r"\S*sh -\w*c", " ".join(command[:2])):
        return [command]
    lexer = shlex.shlex(command[2], posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        words = list(lexer)
    except ValueError:  # valid shell syntax that shlex can't parse
        words = command[2].split()
    groups = groupby(words, key=lambda word: bool(word.strip(_SEPARATORS)))
    return [list(group) for is_command, group in groups if is_command]


def _repository_path(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, re.sub(r"^/workspace(/|$)", "/", path)))
