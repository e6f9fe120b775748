"""The tasks of the bench `office`. All but the question are graded from the saved file."""

from collections.abc import Collection, Sequence
from random import Random

from ..task import FinalDesktop, Task, TaskMaker
from ..tasks import PLACES, THINGS, holds
from .ods import read_sheet, write_sheet

APPS = {"calc": ["soffice", "--calc", "--nologo", "--norestore"], "featherpad": ["featherpad"]}

PREFERENCES = {
    ".config/libreoffice/4/user/registrymodifications.xcu": (
        '<oor:items xmlns:oor="http://openoffice.org/2001/registry">'
        '<item oor:path="/org.openoffice.Office.Common/Misc">'
        '<prop oor:name="ShowTipOfTheDay"><value>false</value></prop></item></oor:items>'
    ),
}

_SHEET, _NOTES = "Documents/stock.ods", "Documents/notes.txt"
_HEADER = ["Item", "Count", "Price"]
_COLUMN_B, _COLUMN_D = 1, 3

Rows = Sequence[Sequence[str | int]]


def _stock(random: Random) -> list[tuple[str, int, int]]:
    things = random.sample(THINGS, random.randint(10, 14))
    return [(thing, random.randint(2, 99), random.randint(2, 99)) for thing in things]


def _edit_sheet(
    instruction: str, before: Rows, after: Rows, formulas: Collection[tuple[int, int]] = ()
) -> Task:
    wanted = {(y, x): value for y, row in enumerate(after) for x, value in enumerate(row)}

    def grade(seen: FinalDesktop) -> dict[str, bool]:
        cells = read_sheet(seen.content(_SHEET) or b"")
        return {
            "the sheet has the right values": {at: c.value for at, c in cells.items()} == wanted,
            "formulas are where they were asked for": {at for at in cells if cells[at].computed}
            == set(formulas),
        }

    return Task(
        f"~/{_SHEET} is open in Calc. {instruction} Change nothing else, and save the file.",
        grade,
        {_SHEET: write_sheet(before)},
        [("calc", _SHEET)],
    )


def _edit_notes(instruction: str, before: str, after: str) -> Task:
    return Task(
        f"~/{_NOTES} is open in FeatherPad. {instruction} Save the file.",
        lambda seen: holds(seen, {_NOTES: after}),
        {_NOTES: before},
        [("featherpad", _NOTES)],
    )


def _routes(random: Random, places: Sequence[str]) -> str:
    return "".join(
        f"{thing} to {place}\n"
        for thing, place in zip(random.sample(THINGS, len(places)), places, strict=True)
    )


def sum_column(random: Random) -> Task:
    rows = [_HEADER, *(stock := _stock(random))]
    total = sum(count for _, count, _ in stock)
    instruction = f"In B{len(rows) + 1}, put a formula for the sum of the counts."
    formula = len(rows), _COLUMN_B
    return _edit_sheet(instruction, [*rows, ["Total"]], [*rows, ["Total", total]], [formula])


def delete_rows(random: Random) -> Task:
    stock, first = _stock(random), random.randint(1, 4)
    last = first + random.randint(2, 4)
    instruction = f'Delete the rows from "{stock[first][0]}" through "{stock[last][0]}".'
    return _edit_sheet(
        instruction, [_HEADER, *stock], [_HEADER, *stock[:first], *stock[last + 1 :]]
    )


def fill_down(random: Random) -> Task:
    stock, header = _stock(random), [*_HEADER, "Worth"]
    return _edit_sheet(
        f"Fill D2 to D{len(stock) + 1} with a formula for the row's count times its price.",
        [header, *stock],
        [header, *((thing, count, price, count * price) for thing, count, price in stock)],
        [(row + 1, _COLUMN_D) for row in range(len(stock))],
    )


def copy_items(random: Random) -> Task:
    stock, first = _stock(random), random.randint(1, 4)
    things = [thing for thing, *_ in stock[first : first + random.randint(3, 5)]]
    return Task(
        f'~/{_SHEET} is open in Calc. Copy its items from "{things[0]}" through "{things[-1]}", '
        f"one to a line, into ~/{_NOTES}, which is open in FeatherPad. Save that file.",
        lambda seen: holds(seen, {_NOTES: "\n".join(things)}),
        {_SHEET: write_sheet([_HEADER, *stock]), _NOTES: ""},
        [("featherpad", _NOTES), ("calc", _SHEET)],
    )


def upper_case(random: Random) -> Task:
    text = _routes(random, random.sample(PLACES, 6))
    return _edit_notes("Put all of its text in upper case.", text, text.upper())


def replace_place(random: Random) -> Task:
    old, new, other = random.sample(PLACES, 3)
    text = _routes(random, random.sample([old] * 5 + [other] * 4, 9))
    return _edit_notes(f'Replace every "{old}" with "{new}".', text, text.replace(old, new))


def look_up_price(random: Random) -> Task:
    """A question, which about one seed in three makes infeasible."""
    stock, thing = _stock(random), random.choice(THINGS)
    right = next((str(price) for name, _, price in stock if name == thing), "infeasible")
    return Task(
        f'~/{_SHEET} is open in Calc. What is the price of "{thing}"? Answer with the number '
        'alone, or with "infeasible" if the sheet does not say.',
        lambda seen: {"the answer is right": (seen.answer or "").strip().casefold() == right},
        {_SHEET: write_sheet([_HEADER, *stock])},
        [("calc", _SHEET)],
    )


TASKS: dict[str, TaskMaker] = {
    maker.__name__: maker
    for maker in (
        *(sum_column, delete_rows, fill_down, copy_items),
        *(upper_case, replace_place, look_up_price),
    )
}
