"""The provider's own computer tool. pydantic-ai converts each provider's to one neutral form."""

from typing import assert_never

from pydantic import TypeAdapter, ValidationError
from pydantic_ai import computer_use as neutral
from pydantic_ai.messages import BinaryImage, ToolCallPart
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.native_tools import ComputerTool
from pydantic_ai.tools import ToolDefinition

from harness_rpc.adapters.computer.actions import Command, repeated
from harness_rpc.adapters.computer.computer import DONE, NOT_APPROVED, Computer
from harness_rpc.kinds.keys import chord
from harness_rpc.skills import Reply, SkillError

NAME = "computer"
_DESCRIPTION = "Use the mouse and keyboard. The actions run in order, and an image follows."
_ARGUMENTS = TypeAdapter(neutral.ComputerArgs)
_MAX_PROBLEMS = 3


def offer_computer(computer: Computer, parameters: ModelRequestParameters) -> None:
    """A model that has no such tool of its own gets the neutral one as a function."""
    definition = ToolDefinition(
        name=NAME,
        description=_DESCRIPTION,
        parameters_json_schema=_ARGUMENTS.json_schema(),
        strict=False,
        tool_kind=neutral.COMPUTER_KIND.id,
    )
    parameters.function_tools.append(definition)
    parameters.native_tools.append(ComputerTool(display_size=computer.size, optional=True))


def run_computer_call(computer: Computer, call: ToolCallPart) -> Reply:
    if isinstance(call, neutral.ComputerCallPart) and call.confirmation is not None:
        return computer.refuse(NOT_APPROVED)
    try:
        actions = _ARGUMENTS.validate_json(call.args_as_json_str())["actions"]
        return computer.perform([command for each in actions for command in _commands(each)])
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        return computer.refuse("; ".join(list(problems)[:_MAX_PROBLEMS]))
    except SkillError as error:
        return computer.refuse(str(error))


def computer_result(call: neutral.ComputerCallPart, reply: Reply) -> neutral.ComputerReturnPart:
    """Without `metadata`, pydantic-ai sends the text even where a result holds only an image."""
    images = [BinaryImage(each.data, media_type=f"image/{each.format}") for each in reply.pictures]
    result = neutral.ComputerReturnPart(call.tool_name, [reply.text, *images], call.tool_call_id)
    if reply.text == DONE:
        result.metadata = neutral.ComputerResult(performed=len(call.actions or ()))
    return result


def _commands(action: neutral.ComputerToolAction) -> list[Command]:
    match action:
        case neutral.Click(x=x, y=y, button=button, count=count, modifiers=keys):
            click = {"x": x, "y": y, "button": button, "count": count}
            return [{"type": "click", **click, "keys": chord(keys)}]
        case neutral.MouseMove(x=x, y=y):
            return [{"type": "move", "x": x, "y": y}]
        case neutral.Drag(path=path, modifiers=keys):
            return [{"type": "drag", "path": [(p.x, p.y) for p in path], "keys": chord(keys)}]
        case neutral.MouseDown() | neutral.MouseUp():
            return [{"type": action.type, "button": action.button}]
        case neutral.Scroll(x=x, y=y, direction=direction, amount=amount, modifiers=keys):
            scroll = {"x": x, "y": y, "direction": direction, "amount": amount}
            return [{"type": "scroll", **scroll, "keys": chord(keys)}]
        case neutral.TypeText(text=text):
            return [{"type": "type", "text": text}]
        case neutral.PressKeys(keys=keys, repeat=repeat):
            return repeated({"type": "key", "keys": chord(keys)}, repeat)
        case neutral.HoldKeys(keys=keys, seconds=seconds):
            return [{"type": "key", "keys": chord(keys), "hold_ms": 1000 * seconds}]
        case neutral.Wait(seconds=seconds):
            return [{"type": "wait", "ms": 1000 * seconds}]
        case neutral.Zoom(region=box):
            return [{"type": "zoom", "region": (box.left, box.top, box.right, box.bottom)}]
        case neutral.Screenshot() | neutral.CursorPosition():
            return [{"type": action.type}]
    assert_never(action)
