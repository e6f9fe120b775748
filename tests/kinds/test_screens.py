import math

import pytest

from harness_rpc.errors import BadRequest
from harness_rpc.kinds import INPUT_FEATURES, drag_steps, origin_allowed
from tests.kinds.rig import Rig, World

WINDOWS = {"windows": [{"id": "w2", "title": "Notes", "rect": [700, 100, 200, 50]}]}
START = "http://localhost:8000/shop"


def screen(kind="desktop", **facts):
    world = World({"url": START}, windows=lambda: WINDOWS)
    return Rig({"kind": kind, "screen": [800, 600], "apps": ["editor"], **facts}, world)


def command(type, **fields):
    return {"type": type, **fields}


def drag(**fields):
    return command("drag", **{"x": 0, "y": 0, "to_x": 9, "to_y": 9, **fields})


@pytest.mark.parametrize("kind", ["desktop", "browser"])
@pytest.mark.parametrize(
    ("given", "defaults"),
    [
        (command("click", x=0, y=0), {"button": "left", "count": 1}),
        (command("click", x=799.5, y=599, button="middle", count=3, settle_ms=10000), {}),
        (command("move", x=99, y=49, window="w2"), {}),
        (drag(), {"duration_ms": 400}),
        (drag(duration_ms=100), {}),
        (drag(duration_ms=5000), {}),
        (command("scroll", direction="down"), {"amount": 5}),
        (command("scroll", direction="left", amount=50, x=0, y=0), {}),
        (command("type", text="é😀" * 1000), {}),
        (command("key", keys=["ctrl", "shift", "f5", "+"], hold_ms=0), {}),
        (command("wait"), {"ms": 1000}),
        (command("wait", ms=0), {}),
        (command("act", element="e12"), {"action": "click"}),
        (command("act", element="e1", action="set_value", value=""), {}),
        (command("use_window", window="w2"), {}),
        (command("noop", settle_ms=0), {}),
    ],
)
def test_a_good_command_arrives_untouched_with_its_defaults(kind, given, defaults):
    rig = screen(kind)
    assert rig.send(given) == []
    assert rig.plain == given | defaults
    assert rig.kind.unpack(rig.pack(rig.plain)) == rig.plain


@pytest.mark.parametrize(
    ("given", "check"),
    [
        ({}, "fields"),
        (command("clik", x=1, y=1), "fields"),
        (command("navigate", url=START), "fields"),
        (command("click", x=1), "fields"),
        (command("click", x=1, y=True), "fields"),
        (command("click", x=1, y=1, z=None), "fields"),
        (command("click", x=1, y=1, count=1.5), "fields"),
        (command("click", x=math.nan, y=1), "finite"),
        (command("click", x=800, y=0), "point"),
        (command("click", x=0, y=-0.01), "point"),
        (command("click", x=1, y=1, count=0), "count"),
        (command("click", x=1, y=1, count=4), "count"),
        (command("click", x=1, y=1, button="LEFT"), "button"),
        (command("move", x=0, y=50, window="w2"), "point"),
        (command("move", x=100, y=0, window="w2"), "point"),
        (command("move", x=0, y=0, window="w3"), "window"),
        (command("move", x=0, y=0, window=""), "window"),
        (drag(to_y=600), "point"),
        (drag(duration_ms=0), "duration"),
        (drag(duration_ms=5001), "duration"),
        (command("scroll"), "fields"),
        (command("scroll", direction="up", y=4), "fields"),
        (command("scroll", direction="in"), "direction"),
        (command("scroll", direction="up", amount=51), "amount"),
        (command("type", text=""), "text"),
        (command("type", text="a" * 2001), "text"),
        (command("type", text="\ud83d"), "fields"),
        (command("key"), "keys"),
        (command("key", keys=list("abcde")), "keys"),
        (command("key", keys=["ctrl+a"]), "keys"),
        (command("key", keys={"ctrl", "a"}), "fields"),  # a set has no order to press them in
        (command("key", keys=["control"]), "keys"),
        (command("key", keys=["a", "a"]), "keys"),
        (command("key", keys=["a"], hold_ms=10001), "duration"),
        (command("wait", ms=-1), "duration"),
        (command("noop", settle_ms=math.inf), "finite"),
        (command("noop", settle_ms=10001), "duration"),
        (command("act", element="e12\n"), "element"),
        (command("act", element="e1", action="set_value"), "fields"),
        (command("act", element="e1", value="x"), "fields"),
        (command("act", element="e1", action="select", value="x" * 2001), "text"),
        (command("use_window", window="w9"), "window"),
        (command("launch", app="sh"), "app"),
        (command("launch", app="editor", args=["a\0"]), "args"),
        (command("launch", app="editor", args=[""] * 65), "args"),
    ],
)
def test_each_fault_fails_its_check(given, check):
    assert screen().send(given) == [check]


FEATURES = [*INPUT_FEATURES, "answer", "upload"]
PATH = [[10, 20], [50.5, 20], [50, 90]]


@pytest.mark.parametrize(
    ("given", "feature", "caption"),
    [
        (command("click", x=1, y=2, keys=["shift"]), "modifiers", "click (1, 2) with shift"),
        (drag(keys=["ctrl", "alt"]), "modifiers", "drag (0, 0) to (9, 9) with ctrl+alt"),
        (command("click", count=2), "mouse_down", "click count=2"),
        (command("mouse_down", x=1, y=2), "mouse_down", "mouse_down (1, 2)"),
        (command("mouse_up", button="right"), "mouse_down", "mouse_up right"),
        (command("key_down", keys=["a"]), "key_down", "key_down a"),
        (command("key_up", keys=["a"]), "key_down", "key_up a"),
        (command("drag", path=PATH), "drag_path", "drag (10, 20) to (50, 90) in 2 legs"),
        (drag(button="right"), "drag_path", "drag (0, 0) to (9, 9) right"),
        (command("scroll", dy=-5000), "pixel_scroll", "scroll dy=-5000"),
        (command("upload", element="e7", files=["a/b.pdf"]), "upload", "upload e7 a/b.pdf"),
        (command("answer", text=""), "answer", 'answer ""'),
    ],
)
def test_only_a_worker_that_lists_a_feature_gets_its_commands(given, feature, caption):
    rig = screen("browser", input_features=[each for each in FEATURES if each != feature])
    assert rig.send(given) == ["fields"]
    assert feature in rig.reasons[0].message
    rig = screen("browser", input_features=[feature])
    assert rig.send(given) == []
    assert rig.plain | given == rig.plain == rig.kind.unpack(rig.pack(rig.plain))
    assert rig.kind.caption(rig.plain) == caption


@pytest.mark.parametrize(
    ("given", "check"),
    [
        (command("click", window="w2"), "fields"),
        (command("click", x=1, y=1, keys=["Shift"]), "keys"),
        (command("mouse_up", x=800, y=0), "point"),
        (command("key_down"), "keys"),
        (drag(path=PATH), "fields"),
        (command("drag", path=[1, 2]), "fields"),
        (command("drag", path=[[1, 2]]), "point"),
        (command("drag", path=[[1, 2]] * 1001), "point"),
        (command("drag", path=[[1, 2], [math.nan, 2], [1, 2]]), "point"),
        (command("drag", path=PATH, window="w2"), "point"),
        (command("scroll", dy=1, amount=1), "fields"),
        (command("scroll", dx=5001), "amount"),
        (command("upload"), "files"),
        (command("upload", files=["../key"]), "files"),
        (command("upload", files=["/key"]), "files"),
        (command("upload", element="7", files=["a"]), "element"),
        (command("answer"), "fields"),
        (command("answer", text="a" * 100_001), "text"),
    ],
)
def test_each_fault_in_a_feature_fails_its_check(given, check):
    assert screen("browser", input_features=FEATURES).send(given) == [check]


def test_keys_that_are_down_count_towards_the_limit_also_after_a_snapshot():
    rig = screen("browser", input_features=FEATURES)
    assert rig.send(command("key_down", keys=list("abc"))) == []
    saved, rig.shield = rig.shield.save(), rig.kind.shield(rig.profile, rig.world)
    rig.shield.load(saved)
    assert rig.send(command("key_down", keys=list("de"))) == ["keys"]
    assert rig.send(command("click", keys=list("de"))) == ["keys"]
    assert rig.send(command("key", keys=list("cd"))) == []
    assert rig.send(command("key_up", keys=["a"])) == []
    assert rig.send(command("key", keys=list("de"))) == []


def test_a_key_in_another_spelling_gets_its_own_name_as_the_hint():
    rig = screen()
    for spelling, name in {"ArrowLeft": "left", "Page_Down": "pagedown", "plus": "+"}.items():
        assert rig.send(command("key", keys=[spelling])) == ["keys"]
        assert rig.reasons[0].message.endswith(f"did you mean {name!r}?")


@pytest.mark.parametrize("path", [PATH, [[5, 5], [5, 5]], [[0, 0], [9, 0], [9, 0], [0, 0]]])
def test_even_a_stalled_drag_visits_each_point_in_order_and_takes_several_steps(path):
    steps = list(drag_steps(path, 1e-12))
    visited = iter(list(point) for step in steps for point in step)
    assert len(steps) >= 5 and steps[-1][-1] == path[-1]
    assert all(point in visited for point in path[1:])


def test_none_counts_as_left_out():
    rig = screen()
    assert rig.send(command("launch", app="editor", args=None, settle_ms=None)) == []
    assert rig.plain == command("launch", app="editor", args=[])


@pytest.mark.parametrize("number", [0, 77])
def test_an_enum_number_without_a_meaning_is_rejected(number):
    rig = screen()
    message = rig.pack(command("click", x=1, y=1))
    message.desktop.click.button = number
    assert rig.send(message) == ["button"]


def test_without_unicode_text_only_ascii_is_typed():
    rig = screen(unicode_text=False)
    assert rig.send(command("type", text="a~\t\n")) == []
    assert rig.send(command("type", text="café")) == ["text"]


@pytest.mark.parametrize(
    ("url", "checks"),
    [
        ("HTTP://LocalHost:8000?a=b@c", []),
        ("https://a.b.example.com:443/é x", []),
        ("http://[0:0::1]:9/", []),
        (START.ljust(8192, "a"), []),
        (START.ljust(8193, "a"), ["url"]),
        ("http://localhost:8001/", ["origin"]),
        ("https://localhost:8000/", ["origin"]),
        ("https://example.com/", ["origin"]),
        ("https://notexample.com/", ["origin"]),
        ("https://a.example.com.other.test/", ["origin"]),
        ("http://me:secret@localhost:8000/", ["url"]),
        ("https://other.test\\.example.com/", ["url"]),
        ("https://other.test%2f.example.com/", ["url"]),
        ("https://a.e\u212axample.com/", ["url"]),
        ("http://localhost:8000/\n", ["url"]),
        ("http://localhost:73536/", ["url"]),
        ("ws://localhost:8000/", ["url"]),
        ("file:///answers.txt", ["url"]),
        ("view-source:http://localhost:8000/", ["url"]),
        ("javascript:1", ["url"]),
    ],
    ids=lambda value: ascii(value)[:50],
)
def test_a_browser_goes_only_to_allowed_origins(url, checks):
    rig = screen("browser", allowed_origins=["https://*.example.com", "http://[::1]:*"])
    assert rig.send(command("navigate", url=url)) == checks
    assert "secret" not in repr(rig.reasons)


def test_the_origin_at_the_start_holds_wherever_the_page_goes():
    rig = screen("browser")
    assert rig.send(command("back")) == []
    rig.world.now = {"url": "https://other.test/"}
    restored = rig.kind.shield(rig.profile, rig.world)
    restored.load(rig.shield.save())
    for shield in rig.shield, restored:
        rig.shield = shield
        assert rig.send(command("navigate", url="https://other.test/")) == ["origin"]
        assert rig.send(command("navigate", url=START)) == []


def test_a_request_counts_by_its_network_origin():
    assert origin_allowed("wss://example.com/live", ["https://example.com"])
    assert not origin_allowed("ws://example.com/live", ["https://example.com"])
    assert not origin_allowed("blob:https://example.com/1", ["https://example.com"])


def test_a_browser_answers_dialogs_and_launches_nothing():
    rig = screen("browser")
    assert rig.send(command("dialog", action="accept", text="")) == []
    assert rig.send(command("dialog", action="dismiss", text="a")) == ["fields"]
    assert rig.send(command("dialog")) == ["fields"]
    assert rig.send(command("launch", app="editor")) == ["fields"]


def test_windows_arrive_with_every_field():
    window = {"app": "", "minimized": False, "active": False} | WINDOWS["windows"][0]
    assert screen().ask("windows", WINDOWS) == ({}, {"windows": [window]})


def test_an_element_arrives_whole_and_as_an_outline_line():
    element = {"id": "e12", "role": "textbox", "name": "Email", "value": "", "depth": 1}
    element |= {"rect": [40, 90, 200, 24], "actions": ["set_value"], "states": ["focused"]}
    asked, got = screen().ask("elements", {"elements": [element]}, role="textbox", text=None)
    assert asked == {
        "window": None,
        "role": "textbox",
        "text": None,
        "limit": 500,
        "include_hidden": False,
    }
    assert got["elements"] == [element]
    assert got["outline"] == [' e12 textbox "Email" = "" [focused] at 40,90 200x24']


def test_no_text_of_a_page_breaks_the_outline():
    name = 'a"\ne2 button\u2028"Pay\ud83d' + "x" * 500
    element = {"id": "e1", "role": "x\ny", "name": name, "rect": (-(2**31), 0.6, -1, -1)}
    _, got = screen().ask("elements", {"elements": [element]})
    (line,) = "\n".join(got["outline"]).splitlines()
    assert len(line) < 200
    assert got["elements"][0]["name"] == name.replace("\ud83d", "?")
    assert got["elements"][0]["rect"] == [-(2**31), 1, 0, 0]
    assert got["elements"][0]["value"] is None


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ({"elements": [{"id": "e1", "role": "link"}]}, "complete"),
        ({"elements": []}, "empty"),
        ({"elements": [], "truncated": True}, "cut_short"),
        ({"elements": [{"id": "e1", "role": "link"}] * 20_001}, "cut_short"),
        ({"elements": [], "status": "not_ready"}, "not_ready"),
        ({"elements": [], "status": "no_bus"}, "no_bus"),
    ],
)
def test_elements_say_why_the_list_is_as_it_is(answer, status):
    _, got = screen().ask("elements", answer)
    assert (got["status"], got["truncated"]) == (status, status == "cut_short")


def test_page_text_arrives_whole():
    page = {"url": START, "title": "Shop", "text": "Tea", "total_chars": 9, "truncated": True}
    page["links"] = [{"text": "Cart", "url": START}]
    asked, got = screen("browser").ask("page_text", page, offset=3)
    assert (asked, got) == ({"offset": 3, "limit": 20_000}, page)


@pytest.mark.parametrize(
    ("call", "arguments", "message"),
    [
        ("elements", {"roles": "link"}, "did you mean 'role'"),
        ("elements", {"limit": 0}, "1 to 20000"),
        ("elements", {"limit": True}, "must be a number"),
        ("elements", {"window": "Notes"}, "such as 'w2'"),
        ("elements", {"text": "a" * 1001}, "the limit is 1000"),
        ("page_text", {"offset": -1}, "0 or more"),
    ],
)
def test_a_bad_argument_is_a_bad_request(call, arguments, message):
    with pytest.raises(BadRequest, match=f"^{call}.*{message}"):
        screen("browser").ask(call, None, **arguments)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "must be a dict"),
        ({"elements": [{"id": "e1"}]}, "lacks 'role'"),
        ({"elements": [{"id": 1, "role": "link"}]}, "such as 'e12'"),
        ({"elements": [{"id": "e1", "role": "link", "states": "focused"}]}, "list of strings"),
        ({"elements": [], "status": "notready"}, "did you mean 'not_ready'"),
    ],
)
def test_an_unusable_result_says_what_is_wrong(answer, message):
    with pytest.raises(ValueError, match=f"^the result of elements.*{message}"):
        screen().ask("elements", answer)
