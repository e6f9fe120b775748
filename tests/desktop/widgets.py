"""A GTK program for the tests. Its title tells what last happened to it."""

import sys

import gi

gi.require_versions({"Gdk": "3.0", "Gtk": "3.0"})
from gi.repository import Gdk, GLib, Gtk  # noqa: E402

window = Gtk.Window(title="widgets")
box = Gtk.Box(orientation=Gtk.Orientation.VERTICAL, spacing=4)
window.add(box)


def add(widget, name, signal=None, tell=None):
    widget.get_accessible().set_name(name)
    box.pack_start(widget, False, False, 0)
    if signal:
        widget.connect(signal, lambda *_: window.set_title(f"{name} {tell(widget)}".strip()))
    return widget


def note(_, event):
    if event.type == Gdk.EventType.SCROLL:
        heard.append(event.direction.value_nick)
    elif event.type != Gdk.EventType.MOTION_NOTIFY:
        heard.append(f"{event.type.value_nick}:{event.button}@{event.x:.0f},{event.y:.0f}")
    elif event.state & Gdk.ModifierType.BUTTON1_MASK and heard[-1] != "dragged":
        heard.append("dragged")
    if event.type != Gdk.EventType.MOTION_NOTIFY and event.state & Gdk.ModifierType.SHIFT_MASK:
        heard[-1] += "+shift"
    window.set_title(" ".join(heard))


def ask(_):
    dialog = Gtk.Dialog(title="question", transient_for=window, modal=True)
    dialog.set_default_size(500, 650)
    dialog.run()


def scrolled(widget):
    scroller = Gtk.ScrolledWindow(min_content_height=300, min_content_width=300)
    scroller.add(widget)
    box.add(scroller)


if sys.argv[1:] == ["list"]:
    rows = Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
    for number in range(400):
        button = Gtk.Button(label=f"row {number}", height_request=140)
        button.connect("clicked", lambda it: window.set_title(it.get_label()))
        rows.add(button)
    scrolled(rows)
    add(Gtk.Button(height_request=200), "beneath", "clicked", lambda _: "")
elif sys.argv[1:] == ["table"]:
    store = Gtk.ListStore(str, str)
    for number in range(15_000):
        store.insert_with_valuesv(-1, [0, 1], [f"row {number}", "x"])
    view = Gtk.TreeView(model=store, fixed_height_mode=True)
    for index, title in enumerate(("first", "second")):
        column = Gtk.TreeViewColumn(title, Gtk.CellRendererText(), text=index)
        column.set_sizing(Gtk.TreeViewColumnSizing.FIXED)
        column.set_fixed_width(120)
        view.append_column(column)
    view.connect("cursor-changed", lambda it: window.set_title(f"at {it.get_cursor()[0]}"))
    scrolled(view)
else:
    add(Gtk.Entry(), "entry", "changed", Gtk.Entry.get_text)
    secret = add(Gtk.Entry(visibility=False, text="hunter2"), "secret")
    secret.connect("activate", lambda it: it.set_visibility(True))
    add(Gtk.CheckButton(), "switch", "toggled", Gtk.CheckButton.get_active)
    add(Gtk.Scale.new_with_range(0, 0, 10, 1), "scale", "value-changed", Gtk.Scale.get_value)
    choice = add(Gtk.ComboBoxText(), "choice", "changed", Gtk.ComboBoxText.get_active_text)
    for colour in ("red", "green"):
        choice.append_text(colour)
    add(Gtk.Expander(), "more", "notify::expanded", Gtk.Expander.get_expanded)
    add(Gtk.Button(), "doomed").connect("clicked", lambda it: GLib.idle_add(it.destroy))
    add(Gtk.Button(), "shy").connect("clicked", Gtk.Widget.hide)
    add(Gtk.Button(sensitive=False), "off")
    add(Gtk.Button(), "ask").connect("clicked", ask)
    tools = Gtk.Window(title="tools", transient_for=window)
    add(Gtk.CheckButton(), "tool").connect("toggled", lambda _: tools.show())
    spinner = add(Gtk.Spinner(), "spinner")
    add(Gtk.Button(), "spin").connect("clicked", lambda _: spinner.start())

    dot = Gtk.EventBox(width_request=6, height_request=6, halign=Gtk.Align.CENTER)
    paint = Gtk.CssProvider()
    paint.load_from_data(b"* { background: #ff00ff; }")
    dot.get_style_context().add_provider(paint, 1000)
    add(dot, "dot", "button-press-event", lambda _: "hit")

    heard = []
    pad = add(Gtk.EventBox(width_request=300, height_request=80), "pad")
    pad.add_events(Gdk.EventMask.SCROLL_MASK | Gdk.EventMask.BUTTON_MOTION_MASK)
    for signal in ("button-press", "button-release", "scroll", "motion-notify"):
        pad.connect(f"{signal}-event", note)

    if sys.argv[1:] == ["short"]:
        for widget in box.get_children()[3:-2]:
            box.remove(widget)

window.connect("destroy", Gtk.main_quit)
window.show_all()
Gtk.main()
