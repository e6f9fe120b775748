"""The reference agent of the bench `office`."""

from harness_rpc import Env
from harness_rpc.skills import Element

from ..agent import Routines, WaitingDesktop, follow, save


def _cell(desktop: WaitingDesktop, text: str) -> Element:
    """The cell that has this address or this value."""

    def matches() -> list[Element]:
        listed = desktop.elements(text, role="table cell", window=desktop.window())
        return [each for each in listed if text in (each.name, each.value)]

    return desktop.until(matches, f"no cell {text!r} appeared")[0]


def _select(desktop: WaitingDesktop, first: str, last: str) -> None:
    desktop.click(_cell(desktop, first))
    desktop.click(_cell(desktop, last), keys="shift")


def sum_column(desktop: WaitingDesktop, row: str) -> None:
    desktop.fill(_cell(desktop, f"B{row}"), f"=SUM(B2:B{int(row) - 1})")
    desktop.press("ctrl+s")


def delete_rows(desktop: WaitingDesktop, first: str, last: str) -> None:
    _select(desktop, first, last)
    desktop.press("shift+space")
    desktop.press("ctrl+-")
    desktop.press("ctrl+s")


def fill_down(desktop: WaitingDesktop, last: str) -> None:
    top = _cell(desktop, "D2")
    desktop.fill(top, "=B2*C2")
    desktop.drag(*_cell(desktop, last).centre, *top.centre)
    desktop.press("ctrl+d")
    desktop.press("ctrl+s")


def copy_items(desktop: WaitingDesktop, first: str, last: str) -> None:
    _select(desktop, first, last)
    desktop.press("ctrl+c")
    desktop.use_window("notes.txt")
    desktop.press("ctrl+v")
    save(desktop)


def upper_case(desktop: WaitingDesktop) -> None:
    x, y, width, height = desktop.first("text").rect or [0] * 4
    desktop.drag(x + width / 2, y + height - 10, x + 2, y + 2)
    desktop.click(desktop.first("menu item", "Edit"))
    desktop.click(desktop.first("menu item", "To Upper Case"))
    save(desktop)


def replace_place(desktop: WaitingDesktop, old: str, new: str) -> None:
    desktop.click(desktop.first("push button", "Replace"))
    desktop.type(f"{old}\t{new}")
    desktop.press("f10")  # replace all
    save(desktop)


def look_up_price(desktop: WaitingDesktop, thing: str) -> None:
    _cell(desktop, "Price")
    values = {each.name: each.value for each in desktop.elements() if each.role == "table cell"}
    prices = [values[f"C{name[1:]}"] for name, value in values.items() if value == thing]
    desktop.answer(str(prices[0]) if prices else "infeasible")


_ROUTINES: Routines = {
    r"In B(\d+), put a formula for the sum": sum_column,
    r'Delete the rows from "(.*)" through "(.*)"': delete_rows,
    r"Fill D2 to (\w+)": fill_down,
    r'Copy its items from "(.*)" through "(.*)"': copy_items,
    r"in upper case": upper_case,
    r'Replace every "(.*)" with "(.*)"': replace_place,
    r'the price of "(\w+)"': look_up_price,
}


def agent(env: Env) -> None:
    follow(env, _ROUTINES)
