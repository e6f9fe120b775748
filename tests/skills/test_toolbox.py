import jsonschema
import numpy as np
import pytest

from harness_rpc import ConfigError
from harness_rpc.skills import Toolbox
from harness_rpc.skills.notes import offer_notes

from .rigs import Form

EVERYWHERE = {"screenshot", "zoom", "finish"}
POINTING = {"click_at", "hover", "drag", "scroll", "type", "press", "wait"}
ELEMENTS = {"elements", "wait_for", "click", "fill", "choose", "act"}


@pytest.mark.parametrize(
    ("name", "tools"),
    [
        ("Glide", {"tap", "hold", "turn", "wait"}),
        ("template:desktop", POINTING | ELEMENTS),
        (
            "template:browser",
            POINTING | {"read_page", "navigate", "back", "forward", "answer_dialog"},
        ),
        (
            "template:robot",
            {"pose", "move_joints", "move_to", "move_straight", "wait", "pixel_to_world"},
        ),
        ("Cart", {"apply"}),
    ],
)
def test_a_model_gets_the_tools_that_this_worker_can_serve(serve, name, tools):
    toolbox = Toolbox(env := serve(name).reset())
    assert set(toolbox.tools) == EVERYWHERE | tools
    for tool in toolbox.tools.values():
        jsonschema.Draft202012Validator.check_schema(tool.schema)
        assert tool.schema["type"] == "object"
    assert env.instruction in toolbox.prompt
    assert toolbox.call("screenshot", {}).text.startswith("Step 0.")


def test_the_prompt_has_the_profiles_facts(serve):
    prompt = Toolbox(serve("Glide").reset()).prompt
    assert '["left", "k", "j", "l", "button:left", "button:right"]' in prompt
    assert "stands still" in prompt
    assert "elbow -2.8 to 2.8" in Toolbox(serve("template:robot").reset()).prompt


@pytest.mark.parametrize("max_side", [2560, 1280, 777])
def test_a_point_of_the_scaled_image_or_the_listing_hits_a_6_px_target(serve, max_side):
    toolbox = Toolbox(serve("Form").reset(), max_side=max_side)
    image = toolbox.call("screenshot", {}).pictures[0].array()
    assert image.shape[1] == max_side
    y, x = map(int, np.unravel_index(image[..., 1].argmin(), image.shape[:2]))
    toolbox.call("click_at", {"x": x, "y": y})
    x, y = toolbox.call("elements", {"text": "Dot"}).text.split()[4].split(",")
    toolbox.call("zoom", {"left": 5, "top": 5, "right": 50, "bottom": 50})
    toolbox.call("drag", {"x": 0, "y": 0, "to_x": x, "to_y": y})
    click, drag = serve("Form").outcome().details["commands"]
    left, top, width, height = Form.TARGET
    for x, y in ((click["x"], click["y"]), (drag["to_x"], drag["to_y"])):
        assert left <= x < left + width
        assert top <= y < top + height


def test_a_zoom_has_the_sources_own_pixels(serve):
    corner = {"left": 1200, "top": 600, "right": 1280, "bottom": 720}
    [image] = Toolbox(serve("Form").reset()).call("zoom", corner).pictures
    assert (image.array() == (255, 0, 0)).all(axis=2).sum() == 36


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("reset", {}, "There is no tool 'reset'"),
        ("click", {"targte": "Save"}, "did you mean 'target'"),
        ("click", {}, "missing required field `target`"),
        ("click", {"target": "Nowhere"}, "no element fits 'Nowhere'"),
        ("click_at", {"x": 1280, "y": 0}, "x is 1280; the image is 1280x72"),
        ("click_at", {"x": "nan", "y": 0}, "x is nan"),
        ("click_at", {"x": True, "y": 0}, "got `bool`"),
        ("scroll", {"direction": "down", "amount": 99}, "max_scroll"),
        ("type", {"text": "\ud800"}, "text"),
        ("elements", {"limit": 0}, "limit is 0"),
        ("zoom", {"left": 9, "top": 0, "right": 1, "bottom": 5}, "right must not"),
    ],
)
def test_a_models_mistake_is_told_to_it_and_costs_no_step(serve, name, arguments, words):
    reply = Toolbox(env := serve("Form").reset()).call(name, arguments)
    assert words in reply.text
    assert (reply.failed, reply.pictures, env.step) == (True, (), 0)


def test_a_long_listing_is_cut_between_lines(serve):
    *lines, note = Toolbox(serve("Form").reset("long")).call("elements", {}).text.splitlines()
    assert all(line.endswith(" centre 1252,652 size 3x3") for line in lines)
    assert note.startswith(f"[cut: {1009 - len(lines)} more")


def test_a_cancelled_skill_stops_within_a_second_and_the_next_keeps_the_caps(serve):
    toolbox = Toolbox(env := serve("Glide").reset("endless"))
    reply = toolbox.call("tap", {"controls": "k", "times": 50}, lambda: env.step > 0)
    assert (reply.failed, "cancelled" in reply.text, env.step) == (True, True, 30)
    assert not toolbox.call("tap", {"controls": "k", "times": 4}).failed
    assert env.step == 62


def test_nothing_acts_after_finish_or_the_end(serve):
    toolbox = Toolbox(env := serve("Glide").reset(step_limit=3))
    last = toolbox.call("hold", {"controls": "k", "seconds": "1", "dx": None})
    assert (last.failed, len(last.pictures), toolbox.over) == (False, 1, True)
    assert last.text.endswith("The episode is over.")
    toolbox = Toolbox(env := serve("Glide").reset())
    toolbox.call("finish", {})
    assert (toolbox.call("tap", {"controls": "k"}).failed, env.step) == (True, 0)


def package_with(folder, **files):
    (folder / "skills").mkdir()
    for name, text in files.items():
        (folder / f"skills/{name}.py").write_text(text)
    return folder


SKILLS = '''
from harness_rpc.skills import Desktop, Game, X, Y, tool
from ._shared import COUNT

def triple(desktop: Desktop, x: X, y: Y, note: str | None = None):
    """Click thrice."""
    desktop.click_at(x, y, count=COUNT)
    return {"clicked": [x, y]}

def jump(game: Game):
    """For another kind."""

@tool(reads=True)
def divide(skills, by: float):
    """For every kind."""
    return 1 / by

def _helper(): ...
'''


def test_a_package_adds_its_skills_for_this_kind(serve, tmp_path):
    package = package_with(tmp_path, mine=SKILLS, _shared="COUNT = 3")
    toolbox = Toolbox(serve("Form").reset(), package)
    assert list(toolbox.tools)[-2:] == ["triple", "divide"]
    assert toolbox.tools["triple"].schema["required"] == ["x", "y"]
    assert toolbox.call("triple", {"x": 10, "y": 0}).text.startswith('{"clicked":[21,')
    assert toolbox.call("divide", {"by": 3}) == ("0.333333", (), False)
    assert toolbox.call("divide", {"by": 0}).text.startswith("divide failed: ZeroDivisionError")
    assert serve("Form").outcome().details["commands"][0]["count"] == 3


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("def go(game): ...", "needs a docstring"),
        ("def go(game, far): 'Go.'", "annotation for far"),
        ("def go(): 'Go.'", "must take the kind's skills first"),
        ("def go(game, far: 'Nothing'): 'Go.'", "can't be read"),
        ("def go(game, far: complex): 'Go.'", "JSON can't hold"),
        ("from harness_rpc.skills import X\ndef go(game, xs: list[X]): 'Go.'", "X or Y within xs"),
        ("def tap(game): 'Tap.'", "called tap already"),
        ("def größe(game): 'Measure.'", "name in ASCII"),
        ("def go(", "SyntaxError"),
    ],
)
def test_a_faulty_skill_is_named_with_its_file(serve, tmp_path, text, words):
    with pytest.raises(ConfigError, match=rf"mine\.py.*{words}"):
        Toolbox(serve("Glide").reset(), package_with(tmp_path, mine=text))


def test_half_a_character_in_a_skills_error_reaches_no_client(serve, tmp_path):
    text = "def go(game):\n 'Go.'\n raise OSError('no file \\udcff here')"
    reply = Toolbox(serve("Glide").reset(), package_with(tmp_path, mine=text)).call("go", {})
    assert reply.failed and reply.text.encode().endswith(b" here")


def test_notes_are_written_in_practice_and_read_afterwards(serve, tmp_path):
    practice, scored = (Toolbox(serve("Cart").reset()) for _ in range(2))
    offer_notes(practice, {"HARNESS_NOTES": str(tmp_path), "HARNESS_PRACTICE": "1"})
    practice.call("write_notes", {"text": "Lean left."})
    offer_notes(scored, {"HARNESS_NOTES": str(tmp_path), "HARNESS_PRACTICE": ""})
    assert scored.prompt.endswith("Lean left.")
    assert "write_notes" not in scored.tools
