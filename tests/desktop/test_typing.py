import string

import pytest
import Xlib.display

from benchmarks.contenders.open_desktop import until
from harness_rpc.kinds.keys import KEYS
from harness_workers.desktop.keysyms import keysym
from tests.desktop import driver

TEXT = "\n".join(
    [
        string.printable[:95],
        "àâäçéèêëîïôöùûüÿñß ÀÉÖÜÑ œŒ €£ ^`~ e\u0301 aa ÉÉéé",
        "Съешь же ещё этих мягких французских булок, ЁЖ",
        "".join(map(chr, range(0x4E00, 0x4E00 + 300))),
        "😀🚀👍🏽 👩\u200d🔬\tend",
        "",
    ]
)


def keymap(desk, monkeypatch):
    variables = desk.env.state()["variables"]
    monkeypatch.setenv("XAUTHORITY", variables["XAUTHORITY"])
    connection = Xlib.display.Display(variables["DISPLAY"])
    try:
        return [list(symbols) for symbols in connection.get_keyboard_mapping(8, 248)]
    finally:
        connection.close()


def typed_into_xterm(desk, *commands):
    """With no echo, so that the screen gives no sign of how far the terminal has read."""
    desk.open("xterm", "-e", "sh", "-c", "stty -echo; cat > part; mv part typed")
    until((desk.home / "part").exists)
    for name, fields in commands:
        assert "warning" not in desk.do(name, **fields)
    desk.do("key", keys=["ctrl", "d"])
    until((desk.home / "typed").exists)
    return (desk.home / "typed").read_text()


@pytest.mark.parametrize(("layout", "top_left"), [("us", "qy"), ("de", "qz"), ("fr", "ay")])
def test_text_arrives_exactly_and_the_keymap_stays_as_found(layout, top_left, monkeypatch):
    with driver.launch(layout=layout) as worker:
        desk = driver.Driver(worker.reset())
        before = keymap(desk, monkeypatch)
        assert chr(before[24 - 8][0]) + chr(before[29 - 8][0]) == top_left

        desk.open("editor")
        assert "warning" not in desk.do("type", text=TEXT, settle_ms=5000)
        assert desk.env.elements(role="text")["elements"][0]["value"] == TEXT
        assert typed_into_xterm(desk, ("type", {"text": TEXT})) == TEXT
        assert keymap(desk, monkeypatch) == before


def test_caps_lock_changes_no_text_and_stays_on(desk):
    commands = [("key", {"keys": ["capslock"]}), ("type", {"text": "aB é\r\n"})]
    commands += [("key", {"keys": [key]}) for key in ("a", "capslock", "B", "?", "enter")]
    assert typed_into_xterm(desk, *commands) == "aB é\nAB?\n"


def test_a_key_or_character_that_x_lacks_is_rejected_before_any_is_typed(desk):
    desk.open("widgets")
    assert "no key for '\\x07'" in desk.refused("type", text="ab\a")
    assert "no key for 'final'" in desk.refused("key", keys=["a", "final"])
    assert "is not a key's name" in desk.refused("key", keys=["a", "hyper"])
    desk.do("type", text="c")
    desk.titled("entry c")


def test_all_but_three_names_of_keys_have_a_symbol():
    assert {key for key in KEYS if not keysym(key)} == {"fn", "accept", "final"}
