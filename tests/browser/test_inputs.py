from benchmarks.contenders.open_desktop import until
from tests.browser.sites import act, do, named, wait_for
from tests.lost_agent import send_and_die

LOG = """<script>
  const note = (text) => document.title += `${text};`;
  const held = (e) => ["shift", "ctrl", "alt"].filter((key) => e[`${key}Key`]).join("+");
  oncontextmenu = () => false;</script>"""


def test_keys_are_held_for_one_command_or_until_released(show):
    env = show(f"""{LOG}<input aria-label=box autofocus><script>
      onclick = onwheel = (e) => note(`${{e.type}} ${{e.x}} ${{held(e)}}`)</script>""")
    do(env, "click", x=300, y=200, keys=["shift", "alt"])
    do(env, "click")
    do(env, "key_down", keys=["shift"])
    do(env, "scroll", dy=7, keys=["shift", "alt"])
    assert act(env, "box")["title"].split(";")[:3] == [
        *("click 300 shift+alt", "click 300 ", "wheel 300 shift+alt")
    ]
    do(env, "type", text="a1")
    do(env, "key", keys=["shift", "b"])
    do(env, "key", keys=["c"])
    do(env, "key_up", keys=["shiftleft"])
    do(env, "type", text="d")
    assert named(env, "box")["value"] == "A!BCd"


def test_a_drag_visits_its_path_and_a_scroll_goes_by_pixels(show):
    env = show(f"""{LOG}<body style="width:3000px;height:3000px"><script>const seen = new Set();
      onmousemove = (e) => seen.add(`${{e.x}},${{e.y}} ${{e.buttons}} ${{held(e)}}`);
      onmouseup = () => note(["200,10", "201,90", "9,90"].map((at) => seen.has(`${{at}} 2 ctrl`)));
      onscroll = () => document.title = [scrollX, scrollY]</script>""")
    path = [[10, 10], [200, 10], [201, 90], [9, 90]]
    state = do(env, "drag", path=path, button="right", keys=["ctrl"], duration_ms=100)
    assert (state["title"], state["pointer"]) == ("true,true,true;", [9, 90])
    do(env, "scroll", dx=13, dy=240)
    wait_for(env, lambda state: state["title"] == "13,240")


def test_a_button_that_is_held_drops_what_is_draggable_and_answers_overlays(show):
    env = show("""<div draggable=true style="height:50px">a</div><div style="height:50px"
      ondragover="return false" ondrop="document.title='dropped'">b</div>
      <select aria-label=pick onchange="document.title = confirm(this.value)"><option>x<option>y""")

    def press_and_release(name):
        x, y, *_ = named(env, name)["rect"]
        do(env, "move", x=x + 5, y=y + 5)
        do(env, "mouse_down")
        return do(env, "mouse_up")

    do(env, "mouse_down", x=20, y=20)
    assert do(env, "mouse_up", x=20, y=80)["title"] == "dropped"
    press_and_release("pick")
    assert press_and_release("y")["dialog"]["message"] == "y"
    assert press_and_release("OK")["title"] == "true"


def test_nothing_stays_down_after_a_lost_agent_or_the_episode(show, worker):
    env = show(f"""{LOG}<script>
      onmouseup = onkeyup = (e) => note(e.key ?? e.button)</script>""")
    send_and_die(env, {"type": "key_down", "keys": ["shift"]}, {"type": "mouse_down"})
    until(lambda: env.state()["title"] == "0;Shift;")
    do(env, "key_down", keys=["ctrl"])
    assert do(env, "answer", text="42") and env.ended
    outcome = worker.outcome()
    assert outcome.details["final_state"]["title"] == "0;Shift;Control;"
    assert outcome.details["answer"] == "42"


def test_a_shortcut_works_or_gives_a_notice_unless_the_page_keeps_it(show, site):
    env = show(
        "<title>one</title><a href=/two>on</a> <a href=/three target=_blank>tab</a>",
        two="<title>two</title><iframe src=/editor></iframe>",
        editor="<input aria-label=box onkeydown=\"return !'fr'.includes(event.key)\">",
    )

    def press(*keys):
        return do(env, "key", keys=keys)

    assert "no address bar; navigate" in press("ctrl", "l")["notices"][0]
    assert "no page zoom" in press("ctrl", "+")["notices"][0]
    assert "last tab" in press("ctrl", "w")["notices"][0]
    act(env, "tab")
    assert [press("ctrl", key)["window"] for key in ("tab", "9", "1", "2")] == ["w1", "w2"] * 2
    assert (press("ctrl", "w")["tabs"], act(env, "on")["title"]) == (1, "two")
    assert (press("alt", "left")["title"], press("alt", "right")["title"]) == ("one", "two")
    act(env, "box")
    site.requests.clear()
    assert not press("ctrl", "f")["notices"] and press("ctrl", "r") and not site.requests
    press("f5")
    assert site.requests.count("/two") == 1
