"""The reference agent of the bench `desktop`. It finds everything in the accessibility tree."""

import re
from collections.abc import Callable

from harness_rpc import Env
from harness_rpc.skills import Desktop, Element

Routines = dict[str, Callable[..., object]]
"""By a pattern of the instruction, whose groups become the arguments."""


class WaitingDesktop(Desktop):
    """The desktop's skills, and waits for a window or an element to appear."""

    def window(self, title: str = "") -> str:
        """Waits until the active window's title matches."""

        def matches() -> list[str]:
            return [w.id for w in self.windows() if w.active and re.match(title, w.title)]

        return self.until(matches, f"no window {title!r} came forward")[0]

    def first(self, role: str, name: str = "") -> Element:
        """Waits for an element of the active window whose name starts with `name`."""

        def matches() -> list[Element]:
            listed = self.elements(role=role, window=self.window())
            return [each for each in listed if each.name.startswith(name)]

        return self.until(matches, f"no {role} {name!r} appeared")[0]


def save(desktop: WaitingDesktop) -> None:
    desktop.press("ctrl+s")
    desktop.window(r"[^*]")


def append(desktop: WaitingDesktop, line: str) -> None:
    desktop.press("ctrl+end")
    desktop.type(f"{line}\n")
    save(desktop)


def write_note(desktop: WaitingDesktop, text: str, path: str) -> None:
    desktop.type(text)
    desktop.press("ctrl+s")
    desktop.window("Save As")
    desktop.type(path)
    desktop.click(desktop.first("push button", "Save"))
    desktop.window(r".*note-")


def replace(desktop: WaitingDesktop, old: str, new: str) -> None:
    text = desktop.first("text")
    desktop.fill(text, str(text.value).replace(old, new))
    save(desktop)


def delete_line(desktop: WaitingDesktop, word: str) -> None:
    lines = str(desktop.first("text").value).splitlines(keepends=True)
    replace(desktop, next(line for line in lines if line.split()[1] == word), "")


def show_line_numbers(desktop: WaitingDesktop) -> None:
    desktop.click(desktop.first("menu", "View"))
    desktop.click(desktop.first("menu item", "Line Numbers"))


def calculate(desktop: WaitingDesktop, expression: str) -> str:
    desktop.type(expression.replace(" ", ""))
    desktop.click(desktop.first("push button", "result"))
    return str(desktop.first("editbar").value)


def make_folder(desktop: WaitingDesktop, name: str) -> None:
    desktop.press("ctrl+shift+n")
    _answer_dialog(desktop, name)


def rename(desktop: WaitingDesktop, old: str, new: str) -> None:
    desktop.click(desktop.first("table cell", old))
    desktop.press("f2")
    _answer_dialog(desktop, new)


def _answer_dialog(desktop: WaitingDesktop, name: str) -> None:
    desktop.window("(?!Documents)")
    desktop.fill(desktop.first("text"), name)
    desktop.press("enter")
    desktop.first("table cell", name)


def move(desktop: WaitingDesktop, name: str, folder: str) -> None:
    desktop.click(desktop.first("table cell", name))
    desktop.press("ctrl+x")
    desktop.click(desktop.first("table cell", folder))
    desktop.press("enter")
    desktop.window(folder)
    desktop.press("ctrl+v")
    desktop.first("table cell", name)


def count_lines(desktop: WaitingDesktop, log: str, word: str, output: str) -> None:
    desktop.type(f"grep -c {word} {log} > {output}; printf '\\e]0;counted\\a'; read\n")
    desktop.window("counted")


def total_bill(desktop: WaitingDesktop) -> None:
    editor, amounts = desktop.window(), re.findall(r"\d+", str(desktop.first("text").value))
    desktop.launch("calculator")
    total = calculate(desktop, "+".join(amounts))
    desktop.use_window(editor)
    append(desktop, f"total: {total}")


def sign_draft(desktop: WaitingDesktop, name: str, line: str) -> None:
    rename(desktop, desktop.first("table cell", "draft").name, name)
    desktop.launch("editor", [f"Documents/{name}"])
    desktop.window(f".*{name}")
    append(desktop, line)


_ROUTINES: Routines = {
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
    follow(env, _ROUTINES)


def follow(env: Env, routines: Routines) -> None:
    for pattern, routine in routines.items():
        if found := re.search(pattern, env.instruction):
            routine(WaitingDesktop(env, settle_ms=3000, patience=20), *found.groups())
            return
