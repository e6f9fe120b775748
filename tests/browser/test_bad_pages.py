"""Each bad page gives a clear answer in bounded time, and the next reset works."""

import socket
from contextlib import suppress
from functools import partial

import psutil
import pytest

import harness_rpc
from tests.browser.sites import act, do, named, open_page, refusal, wait_for


@pytest.fixture(scope="module")
def impatient():
    with harness_rpc.launch("browser", options={"page_seconds": 2}, timeout=60) as worker:
        yield worker


@pytest.fixture
def show(impatient, site):
    yield (show := partial(open_page, impatient, site))
    assert act(show("<button onclick='document.title=1'>fine</button>"), "fine")["title"] == "1"


def kill_own(worker, word):
    """Kills those of this worker's processes whose command line holds the word."""
    for process in psutil.Process(worker.pid).children(recursive=True):
        with suppress(psutil.Error):
            if word in " ".join(process.cmdline()):
                process.kill()


def test_a_page_that_never_loads_is_stopped(show):
    env = show("<a href=/never>go</a>")
    assert "still loading after 2 s" in act(env, "go")["notices"][0]
    assert named(env, "go")


def test_a_page_with_a_part_that_never_loads_can_be_used(show):
    env = show("<img src=/never><button onclick='document.title=1'>go</button>")
    assert "still loading after 2 s" in env.state()["notices"][0]
    assert act(env, "go")["title"] == "1"


def test_a_start_page_that_is_not_there_is_an_error_and_no_episode(show, impatient, site):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{unused.getsockname()[1]}/"
        for url, words in [
            (closed, "can't be reached"),
            (f"{site.origin}/never", "still loading"),
            (f"{site.origin}/to?{closed}", "was blocked"),
            ("file:///", "http or https"),
        ]:
            with pytest.raises(harness_rpc.BadRequest, match=words):
                impatient.reset(parameters={"start_url": url})


@pytest.mark.parametrize("script", ["for(;;);", "setInterval(() => {for(;;);})"])
def test_a_script_in_a_loop_is_stopped(show, site, script):
    env = show(f"<button onclick='{script}'>go</button>", ok="<script>document.title=1</script>")
    act(env, "go")
    assert "kept busy for 2 s" in wait_for(env, lambda state: state["notices"])["notices"][0]
    assert named(env, "go")
    state = do(env, "navigate", url=f"{site.origin}/ok")
    assert (state["title"], state["notices"]) == ("1", [])


def test_a_reset_ends_a_page_that_is_still_in_its_loop(show):
    do(show("<script>onclick = () => setTimeout(() => {for(;;);}, 20)</script>"), "click", x=1, y=1)


def test_a_crashed_tab_says_so_and_navigate_replaces_it(show, impatient, site):
    env = show("<p>here")
    kill_own(impatient, "--type=renderer")
    assert "the tab crashed" in wait_for(env, lambda state: state["notices"])["notices"][0]
    assert env.observe().images["screen"].shape == (720, 1280, 3)
    assert env.elements()["status"] == "not_ready"
    assert "the tab crashed" in refusal(env, "click", x=1, y=1)
    assert do(env, "navigate", url=f"{site.origin}/")["tabs"] == 1
    assert named(env, "here")


def test_a_lost_browser_is_a_worker_error_and_not_a_score(show, impatient):
    env = show("")
    kill_own(impatient, "--remote-debugging-pipe")
    with pytest.raises(harness_rpc.WorkerError):
        wait_for(env, lambda state: False)
    with pytest.raises(harness_rpc.WorkerError, match="Chromium has exited"):
        impatient.outcome()


@pytest.mark.parametrize("script", ["for(;;) window.open('/x')", "window.open('/bomb')"])
def test_endless_pop_ups_stop_at_the_limit(show, script):
    bomb = "<script>open('/bomb'); open('/bomb')</script>"
    env = show(f'<button onclick="{script}">go</button>', bomb=bomb)
    act(env, "go")
    wait_for(env, lambda state: state["tabs"] == 10)
    assert do(env, "wait", ms=300)["tabs"] == len(env.windows()["windows"]) == 10


def test_endless_dialogs_leave_the_worker_free(show):
    env = show("<script>for(;;) alert('again')</script>")
    for _ in range(3):
        wait_for(env, lambda state: state["dialog"])
        do(env, "dialog", action="accept")


def test_a_page_of_100_000_elements_gives_a_list_that_says_it_is_cut(worker, site):
    env = open_page(worker, site, "<div><b>x</b><i>y</i><u>z</u></div>" * 25_000)
    listed = env.elements(include_hidden=True, limit=2000)
    assert (len(listed["elements"]), listed["status"]) == (2000, "cut_short")
    assert "raise limit" in listed["detail"]
    assert 10 < len(env.elements()["elements"]) < 500
    assert env.page_text(limit=7)["text"] == "xyz\nxyz"
    assert named(open_page(worker, site, "<p>fine"), "fine")


def test_a_browser_that_is_no_program_is_named():
    with pytest.raises(harness_rpc.ConfigError, match="'nowhere' is not a program"):
        harness_rpc.launch("browser", options={"chromium": "nowhere"})
