"""The tasks of the bench `desktop`. Each is graded from files or from what a program holds."""

from random import Random

from .task import FinalDesktop, Task, TaskMaker

APPS = {
    "editor": ["mousepad"],
    "calculator": ["mate-calc"],
    "files": ["pcmanfm"],
    "terminal": ["xterm", "-fa", "Monospace", "-fs", "11"],
}

PREFERENCES = {
    # Its icon view never tells the accessibility tree of a new file.
    ".config/pcmanfm/default/pcmanfm.conf": "[ui]\nview_mode=list\nwin_width=900\n",
}

THINGS = (
    *("apples", "bolts", "candles", "drills", "easels", "funnels", "gloves", "hinges", "inks"),
    *("jugs", "kettles", "lamps", "mallets", "nails", "oars", "pencils", "quilts", "ropes"),
)
PLACES = ("Bergen", "Cork", "Genoa", "Kraków", "Málaga", "Nîmes", "Tromsø", "Zürich", "Сочи")
_SETTINGS = ".config/glib-2.0/settings/keyfile"


def _lines(random: Random, count: int) -> list[str]:
    return [f"{random.randint(2, 99)} {thing}" for thing in random.sample(THINGS, count)]


def _files(random: Random, count: int) -> dict[str, str]:
    return {
        f"Documents/{thing}.txt": f"Order {random.randrange(10**6)}\n"
        for thing in random.sample(THINGS, count)
    }


def holds(seen: FinalDesktop, files: dict[str, str]) -> dict[str, bool]:
    """Whether a file ends in a newline is the editor's business."""
    texts = {name: seen.text(name) for name in files}
    return {
        f"~/{name} holds the right text": text is not None
        and text.rstrip("\n") == files[name].rstrip("\n")
        for name, text in texts.items()
    }


def _is_exactly(seen: FinalDesktop, files: dict[str, str], folders: list[str]) -> dict[str, bool]:
    """~/Documents holds these files and folders, and nothing else."""
    claims = holds(seen, files)
    for folder in ("Documents", *folders):
        parts = (name.rpartition("/") for name in (*files, *folders))
        names = {name for parent, _, name in parts if parent == folder}
        claims[f"~/{folder} holds what it should"] = seen.names(folder) == names
    return claims


def _edit(instruction: str, name: str, before: list[str], after: list[str]) -> Task:
    path = f"Documents/{name}"
    return Task(
        f"~/{path} is open in the editor. {instruction} Save the file.",
        lambda seen: holds(seen, {path: "\n".join(after)}),
        {path: "\n".join(before) + "\n"},
        [("editor", path)],
    )


def write_note(random: Random) -> Task:
    text = f"Send {_lines(random, 1)[0]} to {random.choice(PLACES)} for €{random.randint(5, 900)}"
    path = f"Documents/note-{random.randint(10, 99)}.txt"
    return Task(
        f'In the editor, write "{text}" and save it as ~/{path}',
        lambda seen: holds(seen, {path: text}),
        {"Documents/": ""},
        [("editor",)],
    )


def append_line(random: Random) -> Task:
    *lines, new = _lines(random, 7)
    return _edit(f'Add the line "{new}" at its end.', "stock.txt", lines, [*lines, new])


def replace_name(random: Random) -> Task:
    old, new, other = random.sample(PLACES, 3)
    places = random.sample([old] * 5 + [other] * 4, 9)
    before = [f"{line} to {place}" for line, place in zip(_lines(random, 9), places, strict=True)]
    after = [line.replace(old, new) for line in before]
    return _edit(f'Replace every "{old}" with "{new}".', "routes.txt", before, after)


def delete_line(random: Random) -> Task:
    lines = _lines(random, 12)
    doomed = random.choice(lines)
    after = [line for line in lines if line != doomed]
    return _edit(f'Delete the line about "{doomed.split()[1]}".', "stock.txt", lines, after)


def line_numbers(random: Random) -> Task:
    files = {"Documents/stock.txt": "\n".join(_lines(random, 10))}

    def grade(seen: FinalDesktop) -> dict[str, bool]:
        shown = "show-line-numbers=true" in (seen.text(_SETTINGS) or "").split()
        return {"the editor shows line numbers": shown, **holds(seen, files)}

    instruction = "Make the editor show line numbers. Leave the text as it is."
    return Task(instruction, grade, files, [("editor", *files)])


def _displayed(seen: FinalDesktop) -> list[str]:
    """What each open calculator shows."""
    return [
        element["value"].strip()
        for window in seen.windows()
        if window["app"] == "mate-calc"
        for element in seen.elements(window["id"], role="editbar", include_hidden=True)["elements"]
        if element["value"]
    ]


def calculate(random: Random) -> Task:
    a, b, c = (random.randint(101, 999) for _ in range(3))
    return Task(
        f"Work out {a} * {b} - {c} on the calculator, and leave the result in its display.",
        lambda seen: {"the calculator shows the result": str(a * b - c) in _displayed(seen)},
        start=[("calculator",)],
    )


def _manage(
    instruction: str, before: dict[str, str], after: dict[str, str], folders: list[str]
) -> Task:
    return Task(
        f"The file manager shows ~/Documents. {instruction} Change nothing else.",
        lambda seen: _is_exactly(seen, after, folders),
        before,
        [("files", "Documents")],
    )


def make_folder(random: Random) -> Task:
    files, name = _files(random, 4), f"{random.choice(PLACES)} {random.randint(2010, 2039)}"
    return _manage(f'Make a folder named "{name}" in it.', files, files, [f"Documents/{name}"])


def rename_file(random: Random) -> Task:
    files = _files(random, 6)
    old, new = random.choice([*files]), f"Documents/order-{random.randint(100, 999)}.txt"
    after = {new if name == old else name: text for name, text in files.items()}
    return _manage(f'Rename "{_base(old)}" to "{_base(new)}".', files, after, [])


def move_file(random: Random) -> Task:
    files = _files(random, 6)
    folders = [f"Documents/{place}" for place in random.sample(PLACES, 3)]
    old, target = random.choice([*files]), random.choice(folders)
    after = {f"{target}/{_base(old)}" if name == old else name: files[name] for name in files}
    instruction = f'Move "{_base(old)}" into the folder "{_base(target)}".'
    return _manage(instruction, files | {f"{folder}/": "" for folder in folders}, after, folders)


def count_lines(random: Random) -> Task:
    thing = random.choice(THINGS)
    log = [f"{number} {random.choice(THINGS)}" for number in range(random.randint(3000, 6000))]
    count = sum(line.endswith(f" {thing}") for line in log)
    files = {"Documents/sales.log": "\n".join(log) + "\n"}
    return Task(
        f'In the terminal, count the lines of ~/Documents/sales.log that hold "{thing}". '
        "Write the number alone to ~/Documents/count.txt",
        lambda seen: holds(seen, files | {"Documents/count.txt": str(count)}),
        files,
        [("terminal",)],
    )


def total_bill(random: Random) -> Task:
    prices = {thing: random.randint(101, 9999) for thing in random.sample(THINGS, 4)}
    lines = [f"{thing}: {price}" for thing, price in prices.items()]
    total = sum(prices.values())
    editing = _edit(
        "Add up its amounts on the calculator, and leave the sum in its display. Add the line "
        '"total: N" at the end of the file, with the sum for N.',
        "bill.txt",
        lines,
        [*lines, f"total: {total}"],
    )

    def grade(seen: FinalDesktop) -> dict[str, bool]:
        return {
            **editing.grade(seen),
            "the calculator shows the sum": str(total) in _displayed(seen),
        }

    return Task(editing.instruction, grade, editing.files, editing.start)


def sign_draft(random: Random) -> Task:
    files = _files(random, 5)
    draft, text = f"Documents/draft-{random.randrange(10**4)}.txt", f"{_lines(random, 1)[0]}\n"
    line = f"Agreed in {random.choice(PLACES)}"
    return _manage(
        f'One file there is a draft. Rename it to "final.txt", then use the editor to add the line '
        f'"{line}" at its end, and save it.',
        files | {draft: text},
        files | {"Documents/final.txt": text + line},
        [],
    )


def _base(path: str) -> str:
    return path.rpartition("/")[2]


TASKS: dict[str, TaskMaker] = {
    maker.__name__: maker
    for maker in (
        *(write_note, append_line, replace_name, delete_line, line_numbers, calculate),
        *(make_folder, rename_file, move_file, count_lines, total_bill, sign_draft),
    )
}
