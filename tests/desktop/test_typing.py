import contextlib
import os
import signal
import string

import pytest
import Xlib.display
from Xlib import X

from benchmarks.contenders.open_desktop import until
from harness_rpc.kinds.keys import KEYS
from harness_workers.desktop import keyboard
from harness_workers.desktop.keysyms import keysym
from harness_workers.desktop.worker import create_desktop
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
CAPS_LOCK_KEY = 66
TK_EDITOR = """pack [text .t]; focus .t
bind .t <F5> {set f [open part w]; puts -nonewline $f [.t get 1.0 end-1c]; close $f}
bind .t <F5> {+exec mv part typed}
"""


def connection_to(desk, monkeypatch):
    variables = desk.env.state()["variables"]
    monkeypatch.setenv("XAUTHORITY", variables["XAUTHORITY"])
    return contextlib.closing(Xlib.display.Display(variables["DISPLAY"]))


def keymap(desk, monkeypatch):
    with connection_to(desk, monkeypatch) as connection:
        return [list(symbols) for symbols in connection.get_keyboard_mapping(8, 248)]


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
        assert until(lambda: desk.env.elements(role="text")["elements"])[0]["value"] == TEXT
        assert typed_into_xterm(desk, ("type", {"text": TEXT})) == TEXT
        assert keymap(desk, monkeypatch) == before


def test_caps_lock_changes_no_text_and_stays_on(desk):
    commands = [("key", {"keys": ["capslock"]}), ("type", {"text": "aB é\r\n"})]
    commands += [("key", {"keys": [key]}) for key in ("a", "capslock", "B", "?", "enter")]
    assert typed_into_xterm(desk, *commands) == "aB é\nAB?\n"


@pytest.mark.parametrize("layout", ["us -variant colemak", "us,ru -option grp:caps_toggle"])
def test_text_is_exact_whatever_is_locked_and_the_lock_stays(desk, layout, monkeypatch):
    """The first has no key for Caps Lock. In the second, that key switches to Russian."""
    desk.open("xterm")
    desk.shell(f"setxkbmap {layout}")
    with connection_to(desk, monkeypatch) as connection:
        if "colemak" in layout:
            desk.do("key", keys=["capslock"])
        else:
            connection.xtest_fake_input(X.KeyPress, CAPS_LOCK_KEY)
            connection.xtest_fake_input(X.KeyRelease, CAPS_LOCK_KEY)
        state = connection.screen().root.query_pointer().mask
        assert typed_into_xterm(desk, ("type", {"text": "aB é\n"})) == "aB é\n"
        assert connection.screen().root.query_pointer().mask == state != 0


def test_the_number_pad_gives_digits_with_and_without_num_lock(desk):
    desk.open("widgets")
    for key in ("num1", "numlock", "num2", "numlock", "num3"):
        desk.do("key", keys=[key])
    desk.titled("entry 123")


def test_a_program_that_draws_as_it_reads_gets_foreign_text_exactly(desk):
    (desk.home / "text.tcl").write_text(TK_EDITOR)
    desk.open("wish", "text.tcl")
    text = "".join(map(chr, range(0x4E00, 0x4E00 + 2000)))
    assert "warning" not in desk.do("type", text=text)
    desk.do("key", keys=["f5"])
    until((desk.home / "typed").exists)
    assert (desk.home / "typed").read_text() == text


def test_a_frozen_program_wakes_to_no_wrong_character(monkeypatch):
    options = {"apps": driver.APPS, "readable": [str(driver.WIDGETS)], "width": 800, "height": 800}
    with contextlib.closing(create_desktop({}, **options)) as desktop:
        desktop.reset()
        desktop.tick({"type": "launch", "app": "widgets", "args": [], "settle_ms": 10_000})
        frozen = driver.processes_on(desktop.devices.session.display, "python3")
        monkeypatch.setattr(keyboard, "_READ_SECONDS", 0.1)
        for pid in frozen:
            os.kill(pid, signal.SIGSTOP)
        text = "".join(map(chr, range(0x4E00, 0x4E00 + 300)))
        desktop.tick({"type": "type", "text": text})
        typed = int(desktop.state()["warning"].split("only ")[1].split()[0])
        for pid in frozen:
            os.kill(pid, signal.SIGCONT)
        until(lambda: desktop.windows()[0]["title"] == f"entry {text[:typed]}")
        assert 0 < typed < 300


def test_foreign_text_waits_for_no_window_that_is_gone(desk):
    desk.open("xterm", "-e", "sh", "-c", "read line")
    assert "warning" not in desk.do("type", text="é\n")
    until(lambda: not desk.windows())
    assert "warning" not in desk.do("type", text="é")


def test_a_key_or_character_that_x_lacks_is_rejected_before_any_is_typed(desk):
    desk.open("widgets")
    assert "no key for '\\x07'" in desk.refused("type", text="ab\a")
    assert "no key for 'final'" in desk.refused("key", keys=["a", "final"])
    assert "is not a key's name" in desk.refused("key", keys=["a", "hyper"])
    desk.do("type", text="c")
    desk.titled("entry c")


def test_all_but_three_names_of_keys_have_a_symbol():
    assert {key for key in KEYS if not keysym(key)} == {"fn", "accept", "final"}
