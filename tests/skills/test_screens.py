import pytest

from harness_rpc.skills import Desktop, NoMatch, Rejected


@pytest.fixture
def desktop(serve):
    return Desktop(serve("Form").reset(), settle_ms=0)


@pytest.fixture
def sent(serve):
    return lambda: serve("Form").outcome().details["commands"]


def test_the_whole_name_beats_a_part_and_a_button_beats_a_heading(desktop):
    assert [desktop.find(text).id for text in ("Save", "SAVE", "e as")] == ["e2", "e2", "e3"]
    assert desktop.find("Save", role="heading").id == "e4"


def test_fill_takes_the_field_and_not_its_label(desktop, sent):
    desktop.fill("Email", "a@b.c")
    assert sent() == [{"type": "act", "element": "e1", "action": "set_value", "value": "a@b.c"}]


def test_equal_matches_are_listed_and_none_is_clicked(desktop, sent):
    with pytest.raises(NoMatch, match="2 fit 'Remove': e5 button \"Remove\", e6"):
        desktop.click("Remove")
    assert sent() == []


def test_a_click_waits_for_its_target_in_few_steps(desktop, sent):
    desktop.click("Late")
    *waits, click = sent()
    assert ([wait["ms"] for wait in waits], click["element"]) == ([25, 50, 100, 200], "e8")


def test_waiting_ends_after_its_time(desktop, sent):
    desktop.wait_for("Early", gone=True)
    with pytest.raises(NoMatch, match=r"no element fits button 'Never' after 1\.5 s"):
        desktop.wait_for("Never", "button", seconds=1.5)
    assert sum(command["ms"] for command in sent()) == 375 + 1500


def test_a_double_click_lands_in_the_middle(desktop, sent):
    desktop.click("e7", count=2)
    assert sent() == [{"type": "click", "x": 2504, "y": 1306, "button": "left", "count": 2}]


def test_long_text_and_long_waits_are_split_within_the_limits(desktop, sent):
    desktop.type("héllo, wörld 🙂 and more")
    desktop.wait(1)
    assert [command.get("text") or command["ms"] for command in sent()] == [
        *("héllo, wör", "ld 🙂 and m", "ore"),
        *(400, 400, 200),
    ]


def test_a_chord_is_read_as_people_write_it(desktop, sent):
    for keys in ("Ctrl + S", "ctrl++", "+", "Enter"):
        desktop.press(keys)
    assert [c["keys"] for c in sent()] == [["ctrl", "s"], ["ctrl", "+"], ["+"], ["enter"]]


def test_a_key_may_have_any_usual_spelling(desktop, sent):
    for keys in ("Control+ArrowLeft", "cmd+plus", "Shift_L+Page_Down", "Meta+KeyA", "KP_5", "A"):
        desktop.press(keys)
    assert ["+".join(command["keys"]) for command in sent()] == [
        *("ctrl+left", "command++", "shift+pagedown", "win+a", "num5", "A")
    ]


def test_a_window_is_found_by_its_title(desktop, sent):
    desktop.use_window("Notes")
    with pytest.raises(NoMatch, match="2 fit 'mail'"):
        desktop.use_window("mail")
    assert sent() == [{"type": "use_window", "window": "w0"}]


def test_settling_keeps_within_the_limit_and_a_rejection_raises(serve, sent):
    desktop = Desktop(serve("Form").reset())
    desktop.scroll("down")
    with pytest.raises(Rejected, match="point"):
        desktop.click_at(2560, 0)
    assert sent() == [{"type": "scroll", "direction": "down", "amount": 5, "settle_ms": 400}]


def test_an_element_that_has_moved_is_clicked_where_it_is_now(desktop, sent):
    desktop.click(desktop.find("Dot")._replace(rect=[0, 0, 9, 9]), button="right")
    assert [(click["x"], click["y"]) for click in sent()] == [(2504, 1306)]


def test_in_a_list_that_was_cut_short_only_a_whole_name_is_taken(serve):
    desktop = Desktop(serve("Form").reset("cut"))
    assert desktop.find("dot").id == "e7"
    with pytest.raises(NoMatch, match=r"cut short.*e1 textbox"):
        desktop.click("address")
