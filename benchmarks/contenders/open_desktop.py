"""A private desktop that tells where it is, so that a baseline or a test can share it."""

import json
import os
import time
from pathlib import Path

import harness_rpc
from benchmarks.children import ROOT
from harness_workers.desktop.worker import create_environment

_WALKER = Path(__file__).with_name("plain_walk.py")
APPS = {
    "chromium": [
        *("chromium", "--no-sandbox", "--test-type", "--no-first-run", "--disable-gpu"),
        *("--force-renderer-accessibility", "--start-maximized", "--password-store=basic"),
    ],
    "walker": ["/usr/bin/python3", "-I", str(_WALKER)],
}


def create(**options):
    desktop = create_environment(**options)
    state = desktop.state

    def telling_state():
        session = desktop.devices.session
        place = {"DISPLAY": session.display, "XAUTHORITY": session.authority}
        return state() | {"home": str(session.home), "variables": place, "pid": os.getpid()}

    desktop.state = telling_state
    return desktop


def launch(apps=(), readable=(), **options):
    options |= {"apps": APPS | dict(apps), "readable": [str(_WALKER), *map(str, readable)]}
    factory = f"{__name__}:create"
    return harness_rpc.launch(factory=factory, options=options, env={"PYTHONPATH": str(ROOT)})


def long_page(rows=400):
    """Five elements to a row."""
    body = "".join(
        f'<p>Order {n} <a href="#{n}">details {n}</a> <input aria-label="amount {n}" value={n}> '
        f'<input type=checkbox aria-label="paid {n}"> <button>Send {n}</button></p>'
        for n in range(rows)
    )
    return f"<!doctype html><title>Orders</title>{body}"


def until(look, seconds=30):
    """The first true thing that `look` gives."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return found


def plain_walk(env):
    result = Path(env.state()["home"], "walk.json")
    result.unlink(missing_ok=True)
    env.tick({"type": "launch", "app": "walker"})
    until(result.exists, 100)
    return json.loads(result.read_text())


def showing_in(walk):
    return [(n["role"], n["name"], n["rect"]) for n in walk["nodes"] if n["showing"]]


def listed_in(answer):
    return [(each["role"], each["name"], each["rect"]) for each in answer["elements"]]
