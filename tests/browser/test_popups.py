import pytest

from tests.browser.sites import act, click_on, do, named, refusal

UNDER = """<button style="position:absolute;left:0;top:40px;width:400px;height:300px"
  onclick="document.title='under'">under</button>"""
TELL = "onchange='document.title=this.value'"


def open_picker(env, name):
    x, y, width, height = named(env, name)["rect"]
    do(env, "click", x=x + width - 10, y=y + height // 2)


@pytest.mark.parametrize(
    ("kind", "start", "buttons", "chosen"),
    [
        ("date", "2031-03-09", ["Next month", "Tuesday, April 15, 2031"], "2031-04-15"),
        ("month", "2031-03", ["Previous year", "May 2030"], "2030-05"),
        ("week", "2031-W01", ["Next month", "Monday, January 6, 2031"], "2031-W02"),
        ("time", "08:00", ["Hour 17", "Minute 45"], "17:45"),
        (
            "datetime-local",
            "2031-03-09T08:00",
            ["Monday, March 3, 2031", "Minute 05"],
            "2031-03-03T08:05",
        ),
        ("color", "#000000", ["#ff0000"], "#ff0000"),
    ],
)
def test_a_picker_is_drawn_listed_and_takes_the_clicks_on_it(show, kind, start, buttons, chosen):
    env = show(f"<input type={kind} value={start} title=field {TELL}>{UNDER}")
    before = env.observe().images["screen"].copy()
    open_picker(env, "field")
    for name in buttons:
        x, y, width, height = (button := named(env, name))["rect"]
        place = slice(y, y + height), slice(x, x + width)
        assert (env.observe().images["screen"][place] != before[place]).any()
        title = click_on(env, button)["title"]
    assert title == chosen
    assert (env.observe().images["screen"][45:] == before[45:]).all()


def test_a_picker_keeps_to_its_limits_takes_keys_and_may_be_opened_by_a_script(show):
    env = show(f"""<input id=d type=date value=2031-03-09 min=2031-03-05 {TELL} tabindex=-1>
      <button onclick=d.showPicker()>open</button>{UNDER}""")
    act(env, "open")
    early = named(env, "Tuesday, March 4, 2031")
    assert "disabled" in refusal(env, "act", element=early["id"])
    assert click_on(env, early)["title"] == ""
    for key in "down", "right", "enter":
        title = do(env, "key", keys=[key])["title"]
    assert title == "2031-03-17"
    act(env, "open")
    assert act(env, "Friday, March 7, 2031")["title"] == "2031-03-07"
    act(env, "open")
    assert do(env, "click", x=390, y=330)["title"] == "under"  # beside it, as the image shows


def test_suggestions_follow_the_typing_and_can_be_chosen(show):
    env = show(f"""<input list=l title=fruit {TELL}>{UNDER}
      <datalist id=l><option>Apple<option>Apricot<option value=Fig>Ficus</datalist>""")

    def offered():
        return [each["name"] for each in env.elements(role="option")["elements"]]

    act(env, "fruit")
    assert offered() == ["Apple", "Apricot", "Fig (Ficus)"]
    do(env, "type", text="ap")
    assert offered() == ["Apple", "Apricot"]
    assert click_on(env, named(env, "Apricot"))["title"] == "Apricot"
    assert not offered()
    do(env, "type", text="s")
    assert named(env, "fruit")["value"] == "Apricots"
    act(env, "fruit", "set_value", "")
    for key in "down", "down", "enter":
        title = do(env, "key", keys=[key])["title"]
    assert title == "Apple"


def test_a_form_s_complaint_is_a_notice(show):
    env = show("<form><input required><button>send</button></form>")
    assert "Please fill out this field" in act(env, "send")["notices"][0]
