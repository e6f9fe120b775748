"""Solves the bench `desktop` from the instruction and the accessibility tree, through the handle."""

import re
import time
from collections.abc import Callable
from typing import Any

from harness_rpc import Env

_PATIENCE_SECONDS = 20
_SETTLE_MS = 3000


class Hands:
    def __init__(self, env: Env) -> None:
        self._env = env

    def do(self, name: str, **fields: Any) -> None:
        result = self._env.tick({"type": name, "settle_ms": _SETTLE_MS, **fields})
        if not result.executed:
            raise RuntimeError(str(result.reasons[0]))

    def type(self, text: str) -> None:
        self.do("type", text=text)

    def press(self, *keys: str) -> None:
        self.do("key", keys=keys)

    def window(self, title: str = "") -> str:
        """Waits until the active window's title matches."""
        window = self._wait(
            f"a window {title!r}",
            lambda: [
                each
                for each in self._env.windows()["windows"]
                if each["active"] and re.match(title, each["title"])
            ],
        )
        return str(window["id"])

    def find(self, role: str, name: str = "") -> dict[str, Any]:
        """Waits for an element of the active window whose name starts so."""
        return self._wait(
            f"a {role} {name!r}",
            lambda: [
                each
                for each in self._env.elements(window=self.window(), role=role)["elements"]
                if each["name"].startswith(name)
            ],
        )

    def click(self, role: str, name: str = "") -> None:
        self.do("act", element=self.find(role, name)["id"])

    def _wait(self, what: str, look: Callable[[], list[dict[str, Any]]]) -> dict[str, Any]:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (found := look()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{what} did not appear")
            time.sleep(0.05)
        return found[0]


def save(hands: Hands) -> None:
    hands.press("ctrl", "s")
    hands.window(r"[^*]")


def append(hands: Hands, line: str) -> None:
    hands.press("ctrl", "end")
    hands.type(f"{line}\n")
    save(hands)


def write_note(hands: Hands, text: str, path: str) -> None:
    hands.type(text)
    hands.press("ctrl", "s")
    hands.window("Save As")
    hands.type(path)
    hands.click("push button", "Save")
    hands.window(r".*note-")


def replace(hands: Hands, old: str, new: str) -> None:
    text = hands.find("text")
    hands.do("act", element=text["id"], action="set_value", value=text["value"].replace(old, new))
    save(hands)


def delete_line(hands: Hands, word: str) -> None:
    lines = hands.find("text")["value"].splitlines(keepends=True)
    replace(hands, next(line for line in lines if line.split()[1] == word), "")


def show_line_numbers(hands: Hands) -> None:
    hands.click("menu", "View")
    hands.click("menu item", "Line Numbers")


def calculate(hands: Hands, expression: str) -> str:
    hands.type(expression.replace(" ", ""))
    hands.click("push button", "result")
    return str(hands.find("editbar")["value"])


def make_folder(hands: Hands, name: str) -> None:
    hands.press("ctrl", "shift", "n")
    _answer_dialog(hands, name)


def rename(hands: Hands, old: str, new: str) -> None:
    hands.click("table cell", old)
    hands.press("f2")
    _answer_dialog(hands, new)


def _answer_dialog(hands: Hands, name: str) -> None:
    hands.window("(?!Documents)")
    hands.do("act", element=hands.find("text")["id"], action="set_value", value=name)
    hands.press("enter")
    hands.find("table cell", name)


def move(hands: Hands, name: str, folder: str) -> None:
    hands.click("table cell", name)
    hands.press("ctrl", "x")
    hands.click("table cell", folder)
    hands.press("enter")
    hands.window(folder)
    hands.press("ctrl", "v")
    hands.find("table cell", name)


def count_lines(hands: Hands, log: str, word: str, output: str) -> None:
    hands.type(f"grep -c {word} {log} > {output}; printf '\\e]0;counted\\a'; read\n")
    hands.window("counted")


def total_bill(hands: Hands) -> None:
    editor, amounts = hands.window(), re.findall(r"\d+", hands.find("text")["value"])
    hands.do("launch", app="calculator")
    total = calculate(hands, "+".join(amounts))
    hands.do("use_window", window=editor)
    append(hands, f"total: {total}")


def sign_draft(hands: Hands, name: str, line: str) -> None:
    rename(hands, hands.find("table cell", "draft")["name"], name)
    hands.do("launch", app="editor", args=[f"Documents/{name}"])
    hands.window(f".*{name}")
    append(hands, line)


_ROUTINES: dict[str, Callable[..., object]] = {
    r'write "(.*)" and save it as (\S+)': write_note,
    r"Add up its amounts": total_bill,
    r'Add the line "(.*)" at its end': append,
    r'Replace every "(.*)" with "(.*)"': replace,
    r'Delete the line about "(.*)"': delete_line,
    r"show line numbers": show_line_numbers,
    r"Work out (.*) on the calculator": calculate,
    r'Make a folder named "(.*)"': make_folder,
    r'Rename "(.*)" to "(.*)"': rename,
    r'Move "(.*)" into the folder "(.*)"': move,
    r'count the lines of (\S+) that hold "(.*)". Write the number alone to (\S+)': count_lines,
    r'is a draft. Rename it to "(.*)", then .* the line "(.*)"': sign_draft,
}


def agent(env: Env) -> None:
    for pattern, routine in _ROUTINES.items():
        if found := re.search(pattern, env.instruction):
            routine(Hands(env), *found.groups())
            return
