import os
import signal
import time

import numpy as np
import pytest

from benchmarks.contenders import open_desktop
from benchmarks.contenders.open_desktop import until
from harness_rpc import BadRequest
from tests.desktop import driver

# The link wraps, so that the middle of its rect is not on it.
FIRST_PAGE = """<button>veiled</button>
<div style="position:fixed;inset:0 0 auto;height:40px">veil</div>
<p style="margin-top:60px;width:30ch;font-family:monospace">
the text before it is long: <a href="orders.html">go on</a> and so is the text after it</p>
<input aria-label="amount" value="1">"""


def test_each_action_reaches_its_widget(desk):
    desk.open("widgets")
    for name, action, value, title in [
        ("entry", "set_value", "žluťoučký", "entry žluťoučký"),
        ("switch", "toggle", None, "switch True"),
        ("switch", "click", None, "switch False"),
        ("scale", "set_value", "7", "scale 7.0"),
        ("choice", "select", "green", "choice green"),
        ("more", "expand", None, "more True"),
        ("more", "collapse", None, "more False"),
    ]:
        assert "warning" not in desk.act(name, action, value=value, settle_ms=2000)
        desk.titled(title)
    assert desk.find("entry")["value"] == "žluťoučký"
    assert desk.find("secret")["value"] is None
    desk.act("secret", "invoke", settle_ms=2000)
    assert (desk.find("secret")["role"], desk.find("secret")["value"]) == ("text", "hunter2")


def test_at_twice_the_scale_rects_clicks_and_typing_agree_with_the_image(desk):
    desk.open("doubled", "short")
    rows, columns = np.nonzero((desk.env.observe().images["screen"] == (255, 0, 255)).all(2))
    assert desk.find("dot")["rect"] == pytest.approx([columns.min(), rows.min(), 12, 12], abs=1)
    desk.act("dot")
    desk.titled("dot hit")
    desk.act("switch")  # takes the focus from the entry
    desk.act("entry", "set_value", value="12")
    desk.do("type", text="3")
    desk.titled("entry 123")


def test_a_value_that_was_cut_says_so(desk):
    (desk.home / "long").write_text("123456789\n" * 1000)
    desk.open("editor", "long")
    whole = until(lambda: desk.env.elements(role="text", text="123")["elements"])[0]
    assert len(whole["value"]) == 10_000 and "truncated" not in whole["states"]
    desk.do("type", text="x", settle_ms=2000)
    cut = until(lambda: desk.env.elements(role="text", text="x")["elements"])[0]
    assert len(cut["value"]) == 10_000 and "truncated" in cut["states"]


def test_a_click_reaches_an_element_that_is_mostly_scrolled_away(desk):
    desk.open("widgets", "list")
    desk.find("row 2")
    answer = desk.env.elements(role="push button")
    assert [each["name"] for each in answer["elements"]] == ["row 0", "row 1", "row 2", "beneath"]
    desk.act("row 2")
    desk.titled("row 2")


def test_an_action_that_cannot_work_is_rejected_with_the_cause(desk):
    desk.open("widgets")
    ids = {each["name"]: each["id"] for each in desk.env.elements()["elements"]}

    def why(name, action="click", **fields):
        return desk.refused("act", element=ids[name], action=action, **fields)

    assert "from 0 to 10, not '11'" in why("scale", "set_value", value="11")
    assert "no option 'blue'; it has: red, green" in why("choice", "select", value="blue")
    assert "can't expand" in why("entry", "expand")
    assert "can't invoke" in why("off", "invoke")
    desk.act("shy", settle_ms=2000)
    assert "not showing" in why("shy")
    hidden = desk.find("shy", include_hidden=True)
    assert (hidden["id"], hidden["rect"]) == (ids["shy"], None)
    desk.act("doomed", settle_ms=2000)
    assert "is gone" in why("doomed")

    assert desk.find("switch")["id"] == ids["switch"]
    desk.act("ask", "invoke", settle_ms=2000)
    dialog = desk.titled("question")
    assert f"covered by {dialog['id']}" in why("switch")
    assert desk.env.elements(window=dialog["id"])["elements"][0]["name"] == "question"


def test_an_id_does_not_pass_to_the_same_program_started_again(desk):
    desk.open("widgets")
    old = desk.find("switch")["id"]
    desk.do("key", keys=["alt", "f4"])
    until(lambda: not desk.windows())
    desk.open("widgets")
    assert desk.find("switch")["id"] != old
    assert "is gone" in desk.refused("act", element=old)


def test_a_files_id_never_passes_to_the_file_that_takes_its_row(desk):
    for name in ("a.txt", "b.txt"):
        (desk.home / name).touch()
    desk.open("files")
    old = desk.find("a.txt")["id"]
    (desk.home / "a.txt").unlink()
    until(lambda: desk.env.elements(text="a.txt")["status"] == "empty")
    assert desk.find("b.txt")["id"] != old
    assert "is gone" in desk.refused("act", element=old)


def test_empty_not_ready_cut_short_and_complete_are_different_answers(desk):
    assert desk.env.elements()["status"] == "empty"
    widgets, terminal = desk.open("widgets")["id"], desk.open("xterm")["id"]
    assert desk.env.elements(window=terminal)["status"] == "not_ready"
    whole = desk.env.elements(window=widgets)
    assert whole["status"] == "complete"
    assert desk.env.elements(window=widgets, limit=len(whole["elements"])) == whole
    cut = desk.env.elements(window=widgets, limit=3)
    assert (cut["status"], cut["elements"]) == ("cut_short", whole["elements"][:3])
    assert desk.env.elements(window=widgets, text="no such thing")["status"] == "empty"
    with pytest.raises(BadRequest, match="no window w9"):
        desk.env.elements(window="w9")


def test_a_table_of_30000_cells_lists_those_in_view(desk):
    desk.open("widgets", "table")
    desk.find("row 0")
    assert desk.env.elements()["status"] == "complete"
    desk.do("key", keys=["end"], settle_ms=5000)
    desk.find("row 14999")
    answer = desk.env.elements()
    names = [each["name"] for each in answer["elements"]]
    rows = [int(name[4:]) for name in names if name.startswith("row ")]
    assert answer["status"] == "complete" and "first" in names
    assert 10 < len(rows) < 20 and rows == list(range(rows[0], 15_000))
    desk.act(f"row {rows[0]}")  # it lies partly under the header
    desk.titled(f"at {rows[0]}")


@pytest.mark.parametrize("read_before", [True, False])
def test_a_frozen_program_costs_only_its_own_tree(read_before):
    with driver.launch(tree_deadline_ms=3000) as worker:
        desk = driver.Driver(worker.reset())
        desk.open("calculator")
        button = desk.find("result")["id"] if read_before else None
        (frozen,) = desk.processes("mate-calc")
        os.kill(frozen, signal.SIGSTOP)
        assert desk.do("noop", settle_ms=300)["settled"] is False
        desk.open("widgets")

        desk.find("switch")
        start = time.monotonic()
        assert desk.env.elements()["status"] == "cut_short"
        assert time.monotonic() - start < 6
        if button:
            assert "does not answer" in desk.refused("act", element=button)
        before = desk.env.observe().images["screen"]
        desk.act("switch", settle_ms=2000)
        desk.titled("switch True")
        assert (desk.env.observe().images["screen"] != before).any()

        os.kill(frozen, signal.SIGCONT)
        assert button in (None, desk.find("result")["id"])


def test_chromiums_elements_equal_a_plain_walk_also_after_a_navigation(desk):
    pinned = '<div style="position:absolute;top:9000px"><b style="position:fixed;top:0;right:0">'
    (desk.home / "first.html").write_text(FIRST_PAGE)
    (desk.home / "orders.html").write_text(f"{open_desktop.long_page(100)}{pinned}pinned</b></div>")
    desk.do("launch", app="chromium", args=["first.html"])
    link = desk.find("go on", role="link")["id"]
    until(lambda: desk.do("noop", settle_ms=5000)["settled"])
    assert "is covered" in desk.refused("act", element=desk.find("veiled")["id"])
    foreign = "Zürich " + "".join(map(chr, range(0x4E00, 0x4E00 + 300)))
    desk.act("amount", "set_value", value=foreign, settle_ms=2000)
    until(lambda: desk.find("amount")["value"] == foreign)
    desk.do("act", element=link)
    desk.find("pinned")
    assert "is gone" in desk.refused("act", element=link)

    def agree():
        walk = open_desktop.plain_walk(desk.env)
        listed = open_desktop.listed_in(desk.env.elements(limit=20_000))
        return 100 < len(listed) < len(walk["nodes"]) and listed == open_desktop.showing_in(walk)

    until(agree, 60)  # its own toolbar moves for a while

    last = desk.find("Send 99", include_hidden=True)["id"]
    assert "not showing" in desk.refused("act", element=last)
    desk.do("act", element=last, action="scroll_into_view")
    assert desk.find("Send 99")["id"] == last
