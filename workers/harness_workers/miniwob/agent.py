"""The reference agent. It knows a task only by its instruction, and a page only by its elements."""

import operator
import re
from collections.abc import Callable

from harness_rpc import Env
from harness_rpc.skills import Browser, Element

Solver = Callable[..., None]

_SOLVERS: dict[str, Solver] = {}
_OPERATIONS = {"+": operator.add, "-": operator.sub, "x": operator.mul}


def agent(env: Env) -> None:
    """It does nothing on a task that it does not know."""
    for pattern, solver in _SOLVERS.items():
        if found := re.fullmatch(pattern, env.instruction):
            solver(Browser(env, settle_ms=0), *found.groups())
            return


def solves(pattern: str) -> Callable[[Solver], Solver]:
    return lambda solver: _SOLVERS.setdefault(pattern, solver)


def find(page: Browser, role: str, name: str | None = None) -> list[Element]:
    """These pages may repeat a name, and then any of them will do."""
    return [each for each in page.elements(role=role) if name in (None, each.name)]


def submit(page: Browser) -> None:
    page.click(find(page, "button")[-1])


def fill(page: Browser, *values: str) -> None:
    for box, value in zip(find(page, "textbox"), values, strict=True):
        page.fill(box, value)
    submit(page)


solves(r'Enter "(.*)" into the text field and press Submit\.')(fill)
solves(r'Enter the username "(.*)" and the password "(.*)" into .*')(fill)
solves(r"Click the button\.")(submit)


@solves(r'Click on the "(.*)" button\.')
@solves(r'Click the button in the dialog box labeled "(.*)"\.')
@solves(r'Close the dialog box by clicking the "(x)"\.')
@solves(r"Click button (\w+), then click button (\w+)\.")
def click_buttons(page: Browser, *names: str) -> None:
    for name in names:
        page.click(find(page, "button", "Close" if name == "x" else name)[0])


@solves(r'Click on the link "(.*)"\.')
def click_link(page: Browser, name: str) -> None:
    page.click(find(page, "generic", name)[0])


@solves(r"Click on (Tab #\d)\.")
def click_tab(page: Browser, name: str) -> None:
    page.click(find(page, "tab", name)[0])


@solves(r"Select (.*) from the (?:scroll )?list and click Submit\.")
def choose_from_list(page: Browser, names: str) -> None:
    if drop_down := find(page, "combobox"):
        page.choose(drop_down[0], names)
    for option in find(page, "option"):
        if f", {option.name}, " in f", {names}, ":
            page.act(option, "select")
    submit(page)


@solves(r"Select (.*) and click Submit\.")
def tick_boxes(page: Browser, names: str) -> None:
    for box in find(page, "checkbox") + find(page, "radio"):
        if box.name in names.split(", "):
            page.click(box)
    submit(page)


@solves(r"Expand the section below and click submit\.")
def expand_section(page: Browser) -> None:
    Browser(page.env, settle_ms=3000).click(find(page, "tab")[0])
    submit(page)


@solves(r"Focus into the (?:(\d)\w\w input )?textbox\.")
def focus_textbox(page: Browser, place: str | None) -> None:
    page.click(find(page, "textbox")[int(place or 1) - 1])


@solves(r'Enter the password "(.*)" into both text fields and press submit\.')
def enter_twice(page: Browser, password: str) -> None:
    fill(page, password, password)


@solves(r'Type "(.*)" in all (upper|lower) case letters .*')
def enter_in_case(page: Browser, text: str, case: str) -> None:
    fill(page, text.upper() if case == "upper" else text.lower())


@solves(r"Enter (\d\d)/(\d\d)/(\d{4}) as the date and hit submit\.")
def enter_date(page: Browser, month: str, day: str, year: str) -> None:
    fill(page, f"{year}-{month}-{day}")


@solves(r"Enter (\d+):(\d\d) ([AP])M as the time and press submit\.")
def enter_time(page: Browser, hour: str, minute: str, half: str) -> None:
    fill(page, f"{int(hour) % 12 + (12 if half == 'P' else 0):02}:{minute}")


@solves(r"Enter the value of (.*) into the text field and press Submit\.")
def read_table(page: Browser, key: str) -> None:
    cells = [cell.name for cell in find(page, "cell")]
    fill(page, dict(zip(cells[::2], cells[1::2], strict=True))[key])


@solves(r"Solve the math problem and type your answer .*")
def calculate(page: Browser) -> None:
    for text in find(page, "text"):
        if problem := re.fullmatch(r"(\d+) ([-+x]) (\d+) =", text.name):
            fill(page, str(_OPERATIONS[problem[2]](int(problem[1]), int(problem[3]))))
