import numpy as np
import pytest

from harness_rpc import BadRequest
from harness_workers.browser.keys import PLAYWRIGHT_KEYS
from tests.browser.sites import act, click_on, do, named, rect_of_colour, refusal, wait_for

LOG = """<script>const note = (text) => document.title += `${text};`</script>"""


def test_the_pointer_gives_real_events_for_each_button_count_and_drag(show):
    env = show(f"""{LOG}<script>
      onmousedown = (e) => note(`down ${{e.button}} ${{e.detail}} ${{e.x}} ${{e.isTrusted}}`);
      oncontextmenu = () => false;</script>""")
    assert do(env, "click", x=5, y=6, count=2)["title"] == "down 0 1 5 true;down 0 2 5 true;"
    assert do(env, "click", x=9, y=6, button="right")["title"].endswith("down 2 1 9 true;")

    env = show("""<script>let moves = 0;
      onmousemove = (e) => moves += e.buttons;
      onmouseup = (e) => document.title = `${e.x},${e.y} ${moves > 2}`</script>""")
    assert do(env, "drag", x=10, y=10, to_x=300, to_y=90, duration_ms=100)["title"] == "300,90 true"


def test_a_drag_drops_what_is_draggable(show):
    env = show("""<div draggable=true style="height:50px">a</div><div style="height:50px"
      ondragover="return false" ondrop="document.title='dropped'">b</div>""")
    assert do(env, "drag", x=20, y=20, to_x=20, to_y=80)["title"] == "dropped"


def test_text_is_typed_exactly_and_keys_combine(show):
    env = show("<textarea aria-label=box autofocus></textarea>")
    act(env, "box")
    text = "".join(map(chr, range(32, 127))) + "\né ж 漢 🙂"
    do(env, "type", text=text)
    assert named(env, "box")["value"] == text
    do(env, "key", keys=["ctrl", "a"])
    do(env, "key", keys=["shift", "b"])
    do(env, "key", keys=["c"], hold_ms=20)
    assert named(env, "box")["value"] == "Bc"


def test_each_key_reaches_the_page_or_is_refused(show):
    env = show("<script>let n = 0; onkeydown = () => (document.title = ++n, false)</script>")
    result = env.ticks([{"type": "key", "keys": [key]} for key in PLAYWRIGHT_KEYS])
    assert result.state["title"] == str(len(PLAYWRIGHT_KEYS))
    assert "can't get the key 'hangul'" in refusal(env, "key", keys=["hangul"])


def test_after_a_scroll_image_and_elements_agree(show):
    env = show("""<body style="height:3000px"><div role=img aria-label=spot
      style="position:absolute;left:50px;top:900px;width:6px;height:6px;background:red">""")
    assert not env.elements()["elements"]
    do(env, "scroll", direction="down", amount=4)
    assert named(env, "spot")["rect"] == rect_of_colour(env, (255, 0, 0)) == [50, 500, 6, 6]


def test_a_command_waits_for_the_page_that_it_loads_and_history_works(show, site):
    env = show("<title>home</title><form action=/next><input aria-label=q name=q></form>")
    assert do(env, "back")["notices"] == ["there is no page to go back to"]
    act(env, "q", "set_value", "tea")
    state = do(env, "key", keys=["enter"])
    assert (state["url"], state["title"]) == (f"{site.origin}/next?q=tea", "/next")
    assert do(env, "back")["title"] == "home"
    assert do(env, "forward")["title"] == "/next"
    assert do(env, "navigate", url=f"{site.origin}/third")["title"] == "/third"


def test_a_new_tab_comes_to_the_front_and_the_old_one_returns(show, site):
    env = show(
        "<title>one</title><a href=/two target=_blank>open</a>",
        two="<title>two</title><button onclick='window.close()'>shut</button>",
    )
    link = named(env, "open")["id"]
    state = do(env, "act", element=link)
    assert (state["window"], state["title"]) == ("w2", "two")
    tabs = [(tab["id"], tab["title"], tab["active"]) for tab in env.windows()["windows"]]
    assert tabs == [("w1", "one", False), ("w2", "two", True)]
    assert named(env, "open", window="w1")["id"] == link
    assert "is in the tab w1" in refusal(env, "act", element=link)
    assert "w1 is behind w2" in refusal(env, "click", x=1, y=1, window="w1")
    assert do(env, "use_window", window="w1")["title"] == "one"
    do(env, "use_window", window="w2")
    act(env, "shut")
    assert wait_for(env, lambda state: state["tabs"] == 1)["window"] == "w1"
    with pytest.raises(BadRequest, match="no tab w2"):
        env.elements(window="w2")


def test_a_dialog_is_seen_and_answered_by_command_element_pointer_or_key(show):
    env = show("""<button onclick="document.title = prompt('Name?', 'x')">ask</button>""")
    plain = env.observe().images["screen"]
    assert "no dialog is open" in refusal(env, "dialog", action="accept")
    assert act(env, "ask")["dialog"] == {"type": "prompt", "message": "Name?", "text": "x"}
    assert not np.array_equal(env.observe().images["screen"], plain)
    assert env.page_text()["text"] == "Name?"
    assert "is open" in refusal(env, "click", x=5, y=700)
    assert do(env, "dialog", action="accept", text="Ada")["title"] == "Ada"
    act(env, "ask")
    assert act(env, "Cancel")["title"] == "null"
    act(env, "ask")
    do(env, "type", text="Bo")
    x, y, *_ = (button := named(env, "OK"))["rect"]
    assert tuple(env.observe().images["screen"][y + 3, x + 30]) == (0x1A, 0x66, 0xD2)
    assert click_on(env, button)["title"] == "Bo"
    act(env, "ask")
    assert do(env, "key", keys=["enter"])["title"] == "x"


def test_a_dialog_while_loading_or_leaving_can_be_answered(show, site):
    env = show("<script>alert('Hi'); onbeforeunload = () => true</script><p>stay")
    assert env.state()["dialog"]["message"] == "Hi"
    do(env, "dialog", action="dismiss")
    act(env, "stay")
    assert do(env, "navigate", url=f"{site.origin}/away")["dialog"]["type"] == "beforeunload"
    assert do(env, "dialog", action="dismiss")["url"] == f"{site.origin}/"
    do(env, "navigate", url=f"{site.origin}/away")
    do(env, "dialog", action="accept")
    wait_for(env, lambda state: state["title"] == "/away")


def test_an_open_select_list_is_seen_and_answered(show):
    options = "".join(f"<option {'disabled' * (n == 2)}>item {n}" for n in range(60))
    env = show(f"<select aria-label=pick onchange='document.title=this.value'>{options}</select>")
    click_on(env, named(env, "pick"))
    assert "expanded" in named(env, "pick")["states"]
    x, y, width, height = rect_of_colour(env, (0x1A, 0x66, 0xD2))
    assert named(env, "item 0")["rect"] == [x - 1, y - 1, width + 2, height + 1]
    assert click_on(env, named(env, "item 3"))["title"] == "item 3"
    assert not env.elements(role="option")["elements"]

    act(env, "pick", "expand")
    do(env, "key", keys=["up"])
    assert do(env, "key", keys=["enter"])["title"] == "item 1"
    act(env, "pick", "expand")
    do(env, "scroll", direction="down", amount=50)
    assert click_on(env, named(env, "item 59"))["title"] == "item 59"
    assert act(env, "pick", "select", "item 7")["title"] == "item 7"
    pick = named(env, "pick")["id"]
    assert "no such option" in refusal(env, "act", element=pick, action="select", value="item 2")


def test_settling_waits_for_a_change_overlooks_a_caret_and_gives_up_on_a_spinner(show):
    env = show("""<input aria-label=box><button onclick="this.animate({marginLeft: '300px'},
      {duration: 400, fill: 'forwards'}).onfinish = () => document.title = 'there'">go</button>
      <button onclick="this.animate({rotate: '1turn'}, {duration: 900, iterations: 1e9})">spin""")
    state = do(env, "act", element=named(env, "go")["id"], settle_ms=9000)
    assert (state["settled"], state["title"]) == (True, "there")
    assert do(env, "act", element=named(env, "box")["id"], settle_ms=9000)["settled"]
    assert not do(env, "act", element=named(env, "spin")["id"], settle_ms=600)["settled"]


def test_settling_waits_for_a_request_but_not_for_an_answer_to_a_sockets_message(show):
    env = show("""<button onclick="fetch('/never')">ask</button><script>
      const line = new WebSocket(`ws://${location.host}/socket`);
      line.onopen = () => { line.send("hello"); document.title = "sent" }</script>""")
    wait_for(env, lambda state: state["title"] == "sent")
    assert do(env, "noop", settle_ms=9000)["settled"]
    assert not do(env, "act", element=named(env, "ask")["id"], settle_ms=500)["settled"]


def test_the_stream_follows_a_page_that_changes_by_itself(show):
    env = show("""<script>let n = 0;
      setInterval(() => document.documentElement.style.background = `rgb(${++n}, 0, 0)`, 50)
      </script>""")
    seen = set()
    for count, view in enumerate(env.frames()):
        seen.add(int(view.images["screen"][0, 0, 0]))
        if len(seen) == 4 or count == 300:
            break
    assert len(seen) == 4


def test_a_reset_forgets_cookies_storage_tabs_and_the_clipboard(show):
    page = """<input aria-label=box value=secret><a href=/x target=_blank>tab</a><script>
      document.title = `${document.cookie}|${localStorage.n}|${sessionStorage.n}`;
      document.cookie = "n=1"; localStorage.n = sessionStorage.n = 1</script>"""

    def paste_after(env, *keys):
        act(env, "box")
        for key in ("a", *keys, "v"):
            do(env, "key", keys=["ctrl", key] if len(key) == 1 else [key])
        return named(env, "box")["value"]

    env = show(page)
    assert paste_after(env, "x") == "secret"
    assert do(env, "navigate", url=env.state()["url"])["title"] == "n=1|1|1"
    act(env, "tab")
    env = show(page)
    assert (env.state()["title"], env.state()["tabs"]) == ("|undefined|undefined", 1)
    assert paste_after(env, "delete") == ""
