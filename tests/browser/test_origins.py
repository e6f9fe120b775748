import select
import socket
from contextlib import ExitStack

import psutil
import pytest

import harness_rpc
from harness_workers.browser.worker import create_environment
from tests.browser.sites import Site, act, do, listening_ports, named, open_page, refusal, wait_for

WAYS = {
    "image": "<img src='{0}/x'>",
    "fetch": "<script>fetch('{0}/x', {{mode: 'no-cors'}})</script>",
    "redirect": "<img src='/to?{0}/x'>",
    "frame": "<iframe src='{0}/x'></iframe>",
    "pop-up": "<script>open('{0}/x')</script>",
    "navigation": "<script>onclick = () => location = '/to?{0}/x'</script>",
    "worker": "<script>new Worker('/worker.js')</script>",
    "service worker": "<script>navigator.serviceWorker.register('/worker.js')</script>",
    "websocket": "<script>new WebSocket('{0}/x'.replace('http', 'ws'))</script>",
}


@pytest.fixture(scope="module")
def widened(tmp_path_factory):
    file = tmp_path_factory.mktemp("wide") / "embodiment.toml"
    file.write_text(
        'name = "wide"\nkind = "browser"\nscreen = [640, 480]\n[shield]\n'
        'allowed_origins = ["http://127.0.0.2:*", "http://127.0.0.1:*", "http://localhost:*"]'
    )
    with harness_rpc.launch("browser", embodiment=file) as worker:
        yield worker


def try_way(worker, site, way, target):
    pages = {"worker.js": f"fetch('{target}/x', {{mode: 'no-cors'}})"}
    env = open_page(worker, site, WAYS[way].format(target), **pages)
    if way == "navigation":
        do(env, "click", x=1, y=1)
    return env


def wait_for_notice(env, words):
    """A notice lasts until the next command, so this gives none."""
    for count, view in enumerate(env.frames()):
        if any(words in notice for notice in view.state["notices"]):
            return
        assert count < 400, view.state


@pytest.mark.parametrize("way", WAYS)
def test_a_foreign_origin_is_reached_only_where_the_embodiment_allows_it(
    worker, widened, site, foreign, way
):
    wait_for_notice(try_way(worker, site, way, foreign.origin), f"{foreign.origin} was blocked")
    assert foreign.connections == 0
    wait_for(try_way(widened, site, way, foreign.origin), lambda _: "/x" in foreign.requests)


def test_an_option_allows_an_origin_and_the_log_names_a_blocked_one(site, foreign, tmp_path):
    options, log = {"allowed_origins": [foreign.origin]}, tmp_path / "worker.log"
    with Site() as other, harness_rpc.launch("browser", options=options, log=log) as worker:
        env = open_page(worker, site, f"<img src={other.origin}/a><img src={other.origin}/b>")
        assert do(env, "navigate", url=f"{foreign.origin}/x")["title"] == "/x"
    assert log.read_text().count(f"{other.origin} was blocked: it is not in allowed_origins") == 1


def test_an_option_that_is_no_origin_is_named():
    with pytest.raises(harness_rpc.ConfigError, match=r"^allowed_origins: 'localhost:80' is not"):
        create_environment(allowed_origins=["localhost:80"])


def test_the_rarer_ways_to_make_a_request_are_blocked_too(show):
    ways = [
        "<link rel=prefetch href={0}/x>",
        "<script>navigator.sendBeacon('{0}/x')</script>",
        "<script>new EventSource('{0}/x')</script>",
        "<script>new SharedWorker(URL.createObjectURL(new Blob([`fetch('{0}/x')`])))</script>",
        "<a id=p ping={0}/x href=#p></a><script>p.click()</script>",
        "<iframe srcdoc='<a id=d download href=/to?{0}/x></a><script>d.click()</script>'></iframe>",
    ]
    with ExitStack() as stack:
        others = {way: stack.enter_context(Site()) for way in ways}
        env = show("".join(way.format(other.origin) for way, other in others.items()))
        for other in others.values():
            wait_for_notice(env, f"{other.origin} was blocked")
        assert not any(other.connections for other in others.values())


def test_another_port_or_scheme_of_the_same_host_is_foreign(show, site):
    with Site() as other:
        secure = site.origin.replace("http", "https")
        env = show(f"<img src={other.origin}/x><img src={secure}/x>")
        wait_for_notice(env, f"{other.origin} was blocked")
        wait_for_notice(env, f"{secure} was blocked")
        assert "is not allowed" in refusal(env, "navigate", url=other.origin)
        assert other.connections == 0


def test_webrtc_sends_no_datagram(show):
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.2", 0))
        env = show(f"""<script>const peer = new RTCPeerConnection(
          {{iceServers: [{{urls: "stun:127.0.0.2:{listener.getsockname()[1]}"}}]}});
          peer.onicegatheringstatechange = () => document.title = peer.iceGatheringState;
          peer.createDataChannel("x"); peer.setLocalDescription()</script>""")
        wait_for(env, lambda state: state["title"] == "complete")
        assert not select.select([listener], [], [], 0.1)[0]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_the_workers_own_port_is_out_of_reach_however_wide_the_origins(widened, site, host):
    env = open_page(widened, site, "")
    state = do(env, "navigate", url=f"http://{host}:{widened.address.split(':')[1]}/")
    assert "the worker's own port" in state["notices"][0]
    assert "was blocked" in env.page_text()["text"]


def test_a_frame_of_another_allowed_origin_is_read_and_driven(widened, site, foreign):
    foreign.pages["/"] = "<select title=pick><option>a<option>b</select>"
    env = open_page(widened, site, f"<iframe src={foreign.origin}/></iframe>")
    assert env.observe().images["screen"].shape == (480, 640, 3)
    act(env, "pick")
    act(env, "b")
    assert named(env, "pick")["value"] == "b"


def test_no_command_or_link_opens_a_file_or_a_source_or_runs_script(show, site, tmp_path):
    (file := tmp_path / "answer.html").write_text("the answer")
    urls = [file.as_uri(), f"view-source:{site.origin}/", "chrome://version"]
    env = show("<!-- the answer -->" + "".join(f"<a href={u}>{n}</a> " for n, u in enumerate(urls)))
    for url in [*urls, "javascript:alert(1)", "data:text/html,x"]:
        assert "http:// or https://" in refusal(env, "navigate", url=url)
    for number in range(len(urls)):
        do(env, "navigate", url=f"{site.origin}/")
        act(env, str(number))
        assert "the answer" not in env.page_text()["text"]
    for keys in (["ctrl", "u"], ["f12"], ["ctrl", "o"], ["ctrl", "l"], ["ctrl", "shift", "j"]):
        assert do(env, "key", keys=keys)["tabs"] == 1
    do(env, "navigate", url=f"{site.origin}/to?{file.as_uri()}")
    assert "the answer" not in env.page_text()["text"]


def test_the_browser_listens_on_no_port(worker, show):
    show("")
    family = psutil.Process(worker.pid).children(recursive=True)
    assert listening_ports(worker.pid)
    assert len(family) > 2
    assert not any(listening_ports(process.pid) for process in family)
