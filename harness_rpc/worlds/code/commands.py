"""What a test command depends on besides the code, and whether it got as far as the tests."""

import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator, Sequence
from itertools import dropwhile, groupby

USUAL_TESTS = (
    *("test/", "tests/", "spec/", "__tests__/", "testdata/", "__pycache__/"),
    *("test.*", "tests.*", "test_*", "*_test.*", "*_tests.*", "*.test.*", "*.spec.*", "*_spec.*"),
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini"),
    *("noxfile.py", "jest.config.*", "vitest.config.*", ".mocharc.*"),
    *("/pytest.py", "/pytest/", "/unittest.py", "/unittest/"),  # `python -m` would run these
)
# Files that are the coder's to change, but for these parts.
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
    """The files that a command starts, or hands to an interpreter or to make, from the top."""
    folder = "/"
    for words in _simple_commands(command):
        program, *rest = [*dropwhile(_PREFIX.fullmatch, words), ""]
        operand = next((word for word in rest if not word.startswith("-")), "")
        names = []
        if program == "cd":
            folder = _from_the_top(folder, operand)
        elif program == "make":
            names = ["GNUmakefile", "makefile", "Makefile"]
        elif _INTERPRETER.fullmatch(program):
            names = [operand] * {"-m", "-c"}.isdisjoint(rest[: rest.index(operand)])
        elif "/" in program:
            names = [program]
        yield from (_from_the_top(folder, name) for name in names if name)


def settings_for_tests(name: bytes, content: bytes) -> object:
    """The part of a file that steers the tests. A file that can't be read has none."""
    try:
        return _TEST_SETTINGS[name](content.decode("utf-8-sig")) or None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def never_started(command: Sequence[str], status: int | None, last_words: str) -> bool:
    """Whether a shell or an interpreter gave up on a program, in place of a test that failed."""
    if not status:
        return False
    named = any(posixpath.basename(script) in last_words for script in scripts_of(command))
    no_script = named and (status == _NOT_EXECUTABLE or _NO_SCRIPT.search(last_words))
    return bool(status == _NOT_FOUND or no_script or _NO_PROGRAM.search(last_words))


def _simple_commands(command: Sequence[str]) -> list[Sequence[str]]:
    if len(command) < 3 or not re.fullmatch(r"\S*sh -\w*c", " ".join(command[:2])):
        return [command]
    lexer = shlex.shlex(command[2], posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        words = list(lexer)
    except ValueError:  # The shell knows more than shlex does.
        words = command[2].split()
    groups = groupby(words, key=lambda word: bool(word.strip(_SEPARATORS)))
    return [list(group) for is_command, group in groups if is_command]


def _from_the_top(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, re.sub(r"^/workspace(/|$)", "/", path)))
