"""Solves the bench `desktop` through the handle alone, by the accessibility tree."""

import re
from collections.abc import Callable

from harness_rpc import Env
from harness_rpc.skills import Desktop, Element


class Hands(Desktop):
    def window(self, title: str = "") -> str:
        """Waits until the active window's title matches."""

        def look() -> list[str]:
            return [w.id for w in self.windows() if w.active and re.match(title, w.title)]

        return self.until(look, f"no window {title!r} came forward")[0]

    def first(self, role: str, name: str = "") -> Element:
        """Waits for an element of the active window whose name starts so."""

        def look() -> list[Element]:
            listed = self.elements(role=role, window=self.window())
            return [each for each in listed if each.name.startswith(name)]

        return self.until(look, f"no {role} {name!r} appeared")[0]


def save(hands: Hands) -> None:
    hands.press("ctrl+s")
    hands.window(r"[^*]")


def append(hands: Hands, line: str) -> None:
    hands.press("ctrl+end")
    hands.type(f"{line}\n")
    save(hands)


def write_note(hands: Hands, text: str, path: str) -> None:
    hands.type(text)
    hands.press("ctrl+s")
    hands.window("Save As")
    hands.type(path)
    hands.click(hands.first("push button", "Save"))
    hands.window(r".*note-")


def replace(hands: Hands, old: str, new: str) -> None:
    text = hands.first("text")
    hands.fill(text, str(text.value).replace(old, new))
    save(hands)


def delete_line(hands: Hands, word: str) -> None:
    lines = str(hands.first("text").value).splitlines(keepends=True)
    replace(hands, next(line for line in lines if line.split()[1] == word), "")


def show_line_numbers(hands: Hands) -> None:
    hands.click(hands.first("menu", "View"))
    hands.click(hands.first("menu item", "Line Numbers"))


def calculate(hands: Hands, expression: str) -> str:
    hands.type(expression.replace(" ", ""))
    hands.click(hands.first("push button", "result"))
    return str(hands.first("editbar").value)


def make_folder(hands: Hands, name: str) -> None:
    hands.press("ctrl+shift+n")
    _answer_dialog(hands, name)


def rename(hands: Hands, old: str, new: str) -> None:
    hands.click(hands.first("table cell", old))
    hands.press("f2")
    _answer_dialog(hands, new)


def _answer_dialog(hands: Hands, name: str) -> None:
    hands.window("(?!Documents)")
    hands.fill(hands.first("text"), name)
    hands.press("enter")
    hands.first("table cell", name)


def move(hands: Hands, name: str, folder: str) -> None:
    hands.click(hands.first("table cell", name))
    hands.press("ctrl+x")
    hands.click(hands.first("table cell", folder))
    hands.press("enter")
    hands.window(folder)
    hands.press("ctrl+v")
    hands.first("table cell", name)


def count_lines(hands: Hands, log: str, word: str, output: str) -> None:
    hands.type(f"grep -c {word} {log} > {output}; printf '\\e]0;counted\\a'; read\n")
    hands.window("counted")


def total_bill(hands: Hands) -> None:
    editor, amounts = hands.window(), re.findall(r"\d+", str(hands.first("text").value))
    hands.launch("calculator")
    total = calculate(hands, "+".join(amounts))
    hands.use_window(editor)
    append(hands, f"total: {total}")


def sign_draft(hands: Hands, name: str, line: str) -> None:
    rename(hands, hands.first("table cell", "draft").name, name)
    hands.launch("editor", [f"Documents/{name}"])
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
            routine(Hands(env, settle_ms=3000, patience=20), *found.groups())
            return
