"""The reference agent. It knows a task only by its instruction, and a page only by its elements."""

import operator
import re
from collections.abc import Callable
from typing import Any

from harness_rpc import Env

Element = dict[str, Any]
Solver = Callable[..., None]

_SOLVERS: dict[str, Solver] = {}
_OPERATIONS = {"+": operator.add, "-": operator.sub, "x": operator.mul}


def agent(env: Env) -> None:
    """It does nothing on a task that it does not know."""
    for pattern, solver in _SOLVERS.items():
        if found := re.fullmatch(pattern, env.instruction):
            return solver(env, *found.groups())
    return None


def solves(pattern: str) -> Callable[[Solver], Solver]:
    return lambda solver: _SOLVERS.setdefault(pattern, solver)


def find(env: Env, role: str | None = None, name: str | None = None) -> list[Element]:
    listed = env.elements(role=role, include_hidden=True)["elements"]
    return [e for e in listed if "hidden" not in e["states"] and name in (None, e["name"])]


def act(env: Env, element: Element, action: str = "click", value: str | None = None) -> None:
    env.tick({"type": "act", "element": element["id"], "action": action, "value": value})


def submit(env: Env) -> None:
    act(env, find(env, "button")[-1])


def fill(env: Env, *values: str) -> None:
    for box, value in zip(find(env, "textbox"), values, strict=True):
        act(env, box, "set_value", value)
    submit(env)


solves(r'Enter "(.*)" into the text field and press Submit\.')(fill)
solves(r'Enter the username "(.*)" and the password "(.*)" into .*')(fill)
solves(r"Click the button\.")(submit)


@solves(r'Click on the "(.*)" button\.')
@solves(r'Click the button in the dialog box labeled "(.*)"\.')
def click_button(env: Env, name: str) -> None:
    act(env, find(env, "button", "Close" if name == "x" else name)[0])


@solves(r'Close the dialog box by clicking the "x"\.')
def close_dialog(env: Env) -> None:
    click_button(env, "Close")


@solves(r"Click button (\w+), then click button (\w+)\.")
def click_buttons(env: Env, *names: str) -> None:
    for name in names:
        click_button(env, name)


@solves(r'Click on the link "(.*)"\.')
def click_link(env: Env, name: str) -> None:
    act(env, find(env, "generic", name)[0])


@solves(r"Click on (Tab #\d)\.")
def click_tab(env: Env, name: str) -> None:
    act(env, find(env, "tab", name)[0])


@solves(r"Select (.*) from the (?:scroll )?list and click Submit\.")
def choose_from_list(env: Env, names: str) -> None:
    if drop_down := find(env, "combobox"):
        act(env, drop_down[0], "select", names)
    for option in find(env, "option"):
        if f", {option['name']}, " in f", {names}, ":
            act(env, option, "select")
    submit(env)


@solves(r"Select (.*) and click Submit\.")
def tick_boxes(env: Env, names: str) -> None:
    for box in find(env, "checkbox") + find(env, "radio"):
        if box["name"] in names.split(", "):
            act(env, box)
    submit(env)


@solves(r"Expand the section below and click submit\.")
def expand_section(env: Env) -> None:
    env.tick({"type": "act", "element": find(env, "tab")[0]["id"], "settle_ms": 3000})
    submit(env)


@solves(r"Focus into the (?:(\d)\w\w input )?textbox\.")
def focus_textbox(env: Env, place: str | None) -> None:
    act(env, find(env, "textbox")[int(place or 1) - 1])


@solves(r'Enter the password "(.*)" into both text fields and press submit\.')
def enter_twice(env: Env, password: str) -> None:
    fill(env, password, password)


@solves(r'Type "(.*)" in all (upper|lower) case letters .*')
def enter_in_case(env: Env, text: str, case: str) -> None:
    fill(env, text.upper() if case == "upper" else text.lower())


@solves(r"Enter (\d\d)/(\d\d)/(\d{4}) as the date and hit submit\.")
def enter_date(env: Env, month: str, day: str, year: str) -> None:
    fill(env, f"{year}-{month}-{day}")


@solves(r"Enter (\d+):(\d\d) ([AP])M as the time and press submit\.")
def enter_time(env: Env, hour: str, minute: str, half: str) -> None:
    fill(env, f"{int(hour) % 12 + 12 * (half == 'P'):02}:{minute}")


@solves(r"Enter the value of (.*) into the text field and press Submit\.")
def read_table(env: Env, key: str) -> None:
    cells = [cell["name"] for cell in find(env, "cell")]
    fill(env, dict(zip(cells[::2], cells[1::2], strict=True))[key])


@solves(r"Solve the math problem and type your answer .*")
def calculate(env: Env) -> None:
    for text in find(env, "text"):
        if problem := re.fullmatch(r"(\d+) ([-+x]) (\d+) =", text["name"]):
            fill(env, str(_OPERATIONS[problem[2]](int(problem[1]), int(problem[3]))))
