"""A sandbox reaches the hosts of its policy, within a network that the test makes for itself."""

import subprocess
import sys

import pytest

from harness_rpc.isolation import remedies
from harness_rpc.isolation.hosts import Host

# The addresses are those that RFC 5737 and RFC 3849 set aside for documentation.
OUTSIDE = """
import hashlib, socket, sys, threading
from harness_rpc.isolation.gateway import _assign_address
from harness_rpc.isolation.hosts import Host
from harness_rpc.isolation.policy import SYSTEM, Policy
from harness_rpc.isolation.sandbox import Sandbox

def answer(server):
    while True:
        with server.accept()[0] as peer:
            digest = hashlib.sha256(peer.makefile("rb").read()).hexdigest()
            peer.sendall(digest.encode())

for number, address in enumerate(["192.0.2.7", "192.0.2.8", "2001:db8::7"]):
    server = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    server.setsockopt(socket.IPPROTO_IP, 15, 1)  # IP_FREEBIND
    _assign_address(server, address, number)
    server.bind((address, 443))
    server.listen()
    threading.Thread(target=answer, args=[server], daemon=True).start()

hosts = map(Host.parse, ["https://API.test/v1", "192.0.2.7:443", "[2001:db8::7]:443"])
policy = Policy(readable=[*SYSTEM, sys.prefix, sys.base_prefix], hosts=list(hosts))
box = Sandbox([sys.executable, "-c", sys.argv[1]], policy)
box.process.wait()
box.stop()
print(box.gateway.refused_names, threading.active_count())
"""
INSIDE = """
import hashlib, random, socket

data = random.Random(0).randbytes(5 << 20)
for host in ["api.test", "192.0.2.7", "2001:db8::7", "192.0.2.8", "other.test"]:
    try:
        with socket.create_connection((host, 443)) as peer:
            peer.sendall(data)
            peer.shutdown(socket.SHUT_WR)
            print(peer.recv(64).decode() == hashlib.sha256(data).hexdigest())
    except OSError:
        print("refused")
"""


def test_a_name_and_an_address_of_each_family_are_reached_and_nothing_else(tmp_path):
    (tmp_path / "hosts").write_text("192.0.2.8 api.test other.test\n")
    own_network = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--unshare-net"]
    own_network += ["--uid", "0", "--gid", "0", "--cap-add", "ALL"]
    own_network += ["--ro-bind", tmp_path / "hosts", "/etc/hosts"]
    said = subprocess.check_output([*own_network, sys.executable, "-c", OUTSIDE, INSIDE], text=True)
    assert said.splitlines() == [*["True"] * 3, *["refused"] * 2, "['other.test'] 4"]


@pytest.mark.parametrize(
    ("text", "host"),
    [
        (" Example.COM. ", "example.com"),
        ("http://[::1]/", "[::1]:80"),
        ("bücher.test:8", "xn--bcher-kva.test:8"),
    ],
)
def test_a_host_may_be_written_as_people_paste_it(text, host):
    assert str(Host.parse(text)) == host


@pytest.mark.parametrize(
    ("files", "remedy"),
    [
        (
            {"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n"},
            "sysctl -w kernel.apparmor_restrict_unprivileged_userns=0",
        ),
        ({"proc/sys/user/max_user_namespaces": "0\n"}, "sysctl -w user.max_user_namespaces=15000"),
        ({".dockerenv": ""}, "container with --security-opt seccomp=unconfined"),
        ({"run/.containerenv": ""}, "container with --security-opt unmask=ALL"),
    ],
)
def test_the_remedy_for_refused_namespaces_fits_the_machine(tmp_path, files, remedy):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert remedy in remedies.allow_user_namespaces(tmp_path)
