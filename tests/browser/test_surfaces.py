"""What shows elsewhere than at its own box, and editors of each make."""

from tests.browser.sites import act, click_on, do, named

HIDING = {
    "far": "position:absolute;left:-9999px",
    "sizeless": "width:0;height:0;opacity:0",
    "undisplayed": "display:none",
    "invisible": "visibility:hidden",
    "clipped": "position:absolute;width:1px;height:1px;clip:rect(0,0,0,0)",
}
PIXEL = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="


def test_a_styled_checkbox_is_listed_at_its_label(show):
    boxes = [
        f'<input type=checkbox id={n} style="{s}"><label for={n}>{n}</label>'
        for n, s in HIDING.items()
    ]
    env = show(f"""{"<p>".join(boxes)}<div hidden><input type=checkbox id=a></div>
      <p><label for=a>apart</label><p><label><input type=checkbox hidden aria-label=terms>
      I <a href=/x>accept these long terms</a> too</label>""")
    for name in (*HIDING, "apart", "terms"):
        assert named(env, name)["role"] == "checkbox"
        act(env, name, "toggle")
        assert "checked" in named(env, name)["states"], name
    for name in HIDING:
        click_on(env, named(env, name))
        assert "checked" not in named(env, name)["states"], name
    assert len(env.elements(role="checkbox", include_hidden=True)["elements"]) == 7


def test_an_element_with_no_box_of_its_own_is_listed_where_it_shows(show):
    env = show(f"""<style>.drawn {{ position:relative }} .icon {{ width:16px;height:16px;
      background:url({PIXEL}) }} .drawn::after {{ content:"";position:absolute;left:9px;top:0;
      width:30px;height:20px;background:red }}</style>
      <body onclick="event.preventDefault(); document.title = event.target.closest('[id]').id">
      <p><a id=contents href=# style=display:contents><b>contents</b></a>
      <p><button id=button style=display:contents>button</button>
      <p><a id=floated href=#><span style=float:right>floated</span></a>
      <p><a id=pseudo href=# class=drawn title=pseudo></a><br><br>
      <p style=width:300px><span style=margin-left:260px></span><a id=wrapped href=# title=x
        aria-label=wrapped>two<br>ends</a>
      <p><img src={PIXEL} width=90 height=40 usemap=#m>
      <map name=m><area id=area alt=area href=# shape=circle coords=70,20,9></map>
      <div id=icon class=icon title=icon></div>""")
    for name in "contents", "button", "floated", "pseudo", "wrapped", "area", "icon":
        assert click_on(env, named(env, name))["title"] == name
    for name in "contents", "button", "floated", "pseudo", "wrapped", "area", "icon":
        assert act(env, name)["title"] == name


def test_a_video_s_controls_are_listed(show):
    env = show("<video controls width=400></video>")
    assert named(env, "play", role="button")["rect"]


def test_typing_goes_on_at_the_end_of_a_value_that_was_set(show):
    fields = "".join(f"<input type={t} title={t} value=9>" for t in ("text", "number", "email"))
    env = show(
        f"""{fields}<textarea title=area>9</textarea><iframe src=/design></iframe>
        <input title=masked oninput="if (value.length == 2) setSelectionRange(0, 0)">
        <div contenteditable title=rich><p>9<ul><li><b>8</b></ul></div>""",
        design="<body title=design onload=\"document.designMode='on'\">9",
    )
    for name in "text", "number", "email", "area", "masked", "rich", "design":
        act(env, name, "set_value", "12")
        do(env, "type", text="3")
        assert named(env, name)["value"].strip() == "123", name
