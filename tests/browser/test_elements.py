import pytest

from tests.browser.sites import act, click_on, do, named, rect_of_colour, refusal

SPOT = """<button aria-label=spot onclick="this.ariaLabel = 'hit'" style="all:unset;
  position:absolute;left:40px;top:30px;width:6px;height:6px;background:red"></button>"""
SHADOW = """<x-y></x-y><script>customElements.define("x-y", class extends HTMLElement {
  constructor() { super(); this.attachShadow({mode: "%s"}).innerHTML = `%s` } })</script>"""
FRAME = "<iframe style='margin:70px;border:5px solid;padding:3px;%s' %s></iframe>"


@pytest.mark.parametrize(
    "html",
    [
        SPOT,
        SHADOW % ("open", SPOT),
        SHADOW % ("closed", SPOT),
        FRAME % ("", "src=/spot"),
        FRAME % ("", "src=/nested"),
        FRAME % ("", "src=/spot sandbox=allow-scripts"),
    ],
    ids=["plain", "open root", "closed root", "frame", "nested frame", "sandboxed frame"],
)
def test_image_elements_and_pointer_agree_on_a_small_target(show, html):
    nested = "<iframe src=/spot></iframe>"
    env = show(html, spot=SPOT, nested=nested)
    spot = named(env, "spot")
    assert spot["rect"] == rect_of_colour(env, (255, 0, 0))
    do(env, "act", element=spot["id"])
    assert named(env, "hit")["id"] == spot["id"]


def test_text_that_overflows_into_view_from_far_above_is_listed(show):
    env = show(f"<div style=height:10px>{'<br>' * 200}here{'<br>' * 50}</div>")
    act(env, "here", "scroll_into_view")
    assert named(env, "here")


def test_a_scaled_frame_scales_its_elements(show):
    env = show(FRAME % ("scale:2;margin:200px", "src=/spot"), spot=SPOT)
    spot = named(env, "spot")
    assert spot["rect"] == pytest.approx(rect_of_colour(env, (255, 0, 0)), abs=2)
    click_on(env, spot)
    assert named(env, "hit")["rect"][2:] == [12, 12]


def test_elements_have_roles_names_values_and_states_in_reading_order(show):
    env = show("""<h1>Title</h1><p>Some <a href=/x>link <b>text</b></a> here
      <label>Name <input value=Ada required></label><input type=password value=abc title=Pin>
      <label><input type=checkbox checked>Agree</label><button disabled>Off</button>
      <span style="cursor:pointer">Fake</span><input type=hidden value=x><p hidden>Gone""")
    assert [line.split(" ", 1)[1].split(" at ")[0] for line in env.elements()["outline"]] == [
        'heading "Title"',
        'text "Some"',
        'link "link text"',
        'text "here"',
        'textbox "Name" = "Ada" [required]',
        'textbox "Pin" = "•••"',
        'checkbox "Agree" [checked]',
        'button "Off" [disabled]',
        'generic "Fake"',
    ]
    assert named(env, "Gone", include_hidden=True)["states"] == ["hidden"]
    assert [e["name"] for e in env.elements(role="textbox", text="ADA")["elements"]] == ["Name"]
    statuses = [env.elements(**f)["status"] for f in ({"limit": 8}, {"limit": 9}, {"text": "zz"})]
    assert statuses == ["cut_short", "complete", "empty"]


def test_each_action_does_what_it_says_and_others_are_refused(show):
    env = show("""<input type=checkbox title=box><input type=radio title=dot>
      <details><summary>more</summary>inside</details><input type=date title=day>
      <input type=range title=level><div contenteditable title=note>old</div>
      <button disabled>off</button><button hidden>unseen</button>
      <button style="display:block;margin-top:2000px" onclick="document.title='far'">far""")
    for name, action, state in [
        ("box", "toggle", "checked"),
        ("dot", "select", "checked"),
        ("more", "expand", "expanded"),
        ("more", "expand", "expanded"),
        ("more", "collapse", "collapsed"),
    ]:
        act(env, name, action)
        assert state in named(env, name)["states"]
    for name, value in [("day", "2024-02-29"), ("level", "7"), ("note", "new")]:
        act(env, name, "set_value", value)
        assert named(env, name)["value"] == value
    for name, fields, words in [
        ("day", {"action": "set_value", "value": "soon"}, "can't hold this value"),
        ("box", {"action": "expand"}, "a checkbox, which can't expand"),
        ("off", {}, "a disabled button"),
        ("unseen", {}, "is hidden"),
    ]:
        element = named(env, name, include_hidden=True)["id"]
        assert words in refusal(env, "act", element=element, **fields)
    assert act(env, "far", "invoke")["title"] == "far"
    act(env, "box", "scroll_into_view")
    assert named(env, "box")["rect"]


def test_a_covered_element_is_not_clicked_and_nor_is_its_cover(show):
    env = show("""<body onclick="document.title='clicked'"><button>under</button>
      <div style="position:fixed;inset:0">Cookies?</div>""")
    state = act(env, "under")
    assert state["title"] == ""
    assert 'covered by <div> "Cookies?"' in state["notices"][0]


def test_an_old_id_is_refused_and_never_names_another_element(show, site):
    env = show("<button onclick='this.remove()'>once</button><button>stays</button>")
    once, stays = (named(env, name)["id"] for name in ("once", "stays"))
    do(env, "act", element=once)
    assert "not on the page" in refusal(env, "act", element=once)
    do(env, "navigate", url=f"{site.origin}/")
    assert not {once, stays} & {element["id"] for element in env.elements()["elements"]}
    for element in (stays, "e999999"):
        assert "not on the page" in refusal(env, "act", element=element)


def test_a_page_cannot_forge_what_is_read(show):
    env = show("""<button>real</button><script>JSON.stringify = () => "[]";
      Element.prototype.getBoundingClientRect = () => { throw 1 }</script>""")
    assert named(env, "real")["role"] == "button"


def test_frames_that_come_and_go_do_not_spoil_a_reading(show):
    env = show("""<h1>steady</h1><div id=d></div><script>
      setInterval(() => d.innerHTML = "<iframe srcdoc=x></iframe>".repeat(2), 15)</script>""")
    for _ in range(4):
        assert named(env, "steady")
        assert env.page_text()["text"].startswith("steady")


def test_page_text_is_what_shows_with_frames_and_roots_and_comes_in_stretches(show, site):
    env = show(
        "<title>T</title><h1>One</h1><p hidden>no</p><p>Two <a href=/a>three</a></p>"
        f"{SHADOW % ('closed', '<p>Four')}<iframe src=/inner></iframe>",
        inner="<a href=/b>five</a>",
    )
    page = env.page_text()
    assert (page["title"], page["text"]) == ("T", "One\nTwo three\nFour\nfive")
    assert [link["url"] for link in page["links"]] == [f"{site.origin}/a", f"{site.origin}/b"]
    part = env.page_text(offset=4, limit=9)
    assert (part["text"], part["truncated"], part["total_chars"]) == ("Two three", True, 23)
    assert [link["text"] for link in part["links"]] == ["three"]
