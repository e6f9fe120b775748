import asyncio
import json
import os
import socket
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA256

import harness_rpc
from benchmarks.enclosure import run_enclosed
from harness_rpc import ConfigError, Unreachable, WrongCertificate
from harness_rpc.addresses import Target
from harness_rpc.server import certificates
from harness_rpc.server.certificates import tls_settings
from tests.protocol.relay import Relay
from tests.protocol.support import ROOT
from tests.remote.support import TOKEN, command, serving

PIN = "sha256:" + "ab" * 32


@pytest.fixture(scope="module", autouse=True)
def home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_HOME", str(folder := tmp_path_factory.mktemp("home")))
        yield folder


@pytest.fixture(scope="module")
def line():
    with serving("--tls") as (_, line):
        yield line


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """An authority, and a certificate that it signed."""
    folder = tmp_path_factory.mktemp("own")
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for rest in (
        "-keyout ca.key -out ca.pem -subj /CN=authority",
        "-keyout leaf.key -out leaf.pem -subj /CN=leaf -CA ca.pem -CAkey ca.key "
        "-addext subjectAltName=DNS:*.example.org,DNS:localhost -addext basicConstraints=CA:FALSE",
    ):
        subprocess.run(f"{new} {rest}".split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.mark.parametrize(
    ("given", "tls", "shortest"),
    [
        ("127.0.0.1:1", False, "127.0.0.1:1"),
        ("LOCALHOST:1\r\n", False, "localhost:1"),
        (["::1", 1], False, "[::1]:1"),
        ("grpcs://localhost:1", True, "grpcs://localhost:1"),
        ("gpu:1", True, "gpu:1"),
        ("grpc://gpu:1", True, "gpu:1"),
        ("0.0.0.0:1", True, "0.0.0.0:1"),
        ("127.0.0.1.example.org:1", True, "127.0.0.1.example.org:1"),
        ("PLAINTEXT://gpu:1", False, "plaintext://gpu:1"),
        (f"gpu:1#{PIN}", True, f"gpu:1#{PIN}"),
        ("gpu:1#" + ":".join(["AB"] * 32), True, f"gpu:1#{PIN}"),
        (f'\ufeff{{"address": ["gpu", 1], "fingerprint": "{PIN}"}}\n', True, f"gpu:1#{PIN}"),
        ({"address": ["gpu", 1], "plaintext": True}, False, "plaintext://gpu:1"),
        ({"address": ["gpu", 1], "plaintext": "no"}, True, "gpu:1"),
    ],
)
def test_only_loopback_or_a_word_from_the_user_means_clear_text(given, tls, shortest):
    target = Target.parse(given)
    assert (target.tls, str(target)) == (tls, shortest) and Target.parse(shortest) == target


@pytest.mark.parametrize(
    "given", ["gpu:1#", "gpu:1#sha256:ab", f"plaintext://gpu:1#{PIN}", '{"address": ["gpu"', {}, 7]
)
def test_a_damaged_address_is_refused(given):
    with pytest.raises(ConfigError):
        Target.parse(given)


def test_the_printed_line_is_all_that_a_run_and_its_agent_need(line):
    async def attached(variables):
        return await (await harness_rpc.aio.attach(variables)).tick({}, observe=True)

    with harness_rpc.connect(line, TOKEN, transport="grpc") as worker:
        variables = worker.reset().attachment()
        assert variables["HARNESS_ADDRESS"].endswith(json.loads(line)["fingerprint"])
        assert harness_rpc.attach(variables).tick({}).executed
        assert asyncio.run(attached(variables)).step == worker.outcome().steps == 2


def test_nothing_crosses_the_wire_in_clear(line):
    target = Target.parse(line)
    with (
        Relay(target.host_port) as relay,
        harness_rpc.connect(
            f"{relay.address}#{target.fingerprint}", TOKEN, transport="grpc"
        ) as run,
    ):
        token = run.reset().attachment()["HARNESS_AGENT_TOKEN"]
        assert relay.received and token.encode() not in relay.received


def test_another_certificate_than_the_pinned_one_is_refused(line):
    with pytest.raises(WrongCertificate, match=json.loads(line)["fingerprint"]):
        harness_rpc.connect(f"{Target.parse(line).host_port}#{PIN}", TOKEN)


def test_a_client_without_tls_is_told_that_the_worker_speaks_it(line):
    with pytest.raises(Unreachable, match="it speaks TLS; give the whole line"):
        harness_rpc.connect(Target.parse(line).host_port, TOKEN)


def test_a_pin_holds_when_another_takes_the_port_later(own):
    with serving("--tls") as (_, line):
        harness_rpc.connect(line, TOKEN).close()
    flags = "--tls-cert", own / "leaf.pem", "--tls-key", own / "leaf.key"
    with (
        serving("--port", Target.parse(line).port, *flags),
        pytest.raises(WrongCertificate, match="so it was sent nothing"),
    ):
        harness_rpc.connect(line, TOKEN)


def test_the_certificate_is_kept_for_its_owner_alone(line, home):
    assert tls_settings(None, None)["fingerprint"] == json.loads(line)["fingerprint"]
    assert [file.stat().st_mode & 0o777 for file in (home / "tls").iterdir()] == [0o600]


def test_a_users_certificate_is_pinned_or_vouched_for(own, tmp_path):
    (marked := tmp_path / "windows.pem").write_bytes(
        b"\xef\xbb\xbf" + (own / "leaf.pem").read_bytes().replace(b"\n", b"\r\n")
    )
    with serving("--tls-cert", marked, "--tls-key", own / "leaf.key") as (_, line):
        harness_rpc.connect(line, TOKEN).close()
        code = f"import harness_rpc; harness_rpc.connect('grpcs://localhost:{Target.parse(line).port}')"
        variables = {
            "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH": str(own / "ca.pem"),
            "HARNESS_WORKER_TOKEN": TOKEN,
        }
        subprocess.run([sys.executable, "-c", code], env=os.environ | variables, check=True)


@pytest.mark.parametrize(
    ("certificate", "key", "cause"),
    [
        ("leaf.pem", "ca.key", "is not that of"),
        ("leaf.pem", "leaf.pem", "no private key"),
        ("leaf.key", "leaf.key", "no certificate"),
        ("missing.pem", "leaf.key", "can't read"),
    ],
)
def test_a_wrong_certificate_file_is_named(own, certificate, key, cause):
    with pytest.raises(ConfigError, match=cause):
        tls_settings(own / certificate, own / key)


def test_plaintext_and_a_certificate_exclude_each_other():
    done = subprocess.run(command("--plaintext", "--tls"), cwd=ROOT, capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"") and b"--plaintext" in done.stderr


def test_the_http_api_speaks_tls_and_its_bridge_pins():
    from harness_workers.http_bridge.remote import Remote

    with serving("--http", "--tls") as (_, line):
        target = Target.parse(line)
        assert Remote(f"https://{target}", TOKEN, 30).ask("describe")["name"] == "probe"
        for url in f"https://{target.host_port}#{PIN}", f"https://{target.host_port}":
            with pytest.raises(Unreachable, match="certificate"):
                Remote(url, TOKEN, 30).ask("describe")


def test_off_loopback_tls_is_the_default_at_both_ends():
    run_enclosed("tests.remote.off_loopback", seconds=100)


def test_a_workers_exit_puts_nothing_on_the_clients_standard_error():
    code = (
        "import harness_rpc, os, time; w = harness_rpc.launch('fakegame', transport='grpc'); "
        "w.reset().tick({}); os.kill(w.pid, 15); time.sleep(0.5)"
    )
    variables = {name: value for name, value in os.environ.items() if name != "GRPC_VERBOSITY"}
    done = subprocess.run([sys.executable, "-c", code], env=variables, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_pinned_certificate_that_has_expired_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(certificates, "_UNTIL", datetime(2001, 2, 3, tzinfo=UTC))
    (file := tmp_path / "old.pem").write_bytes(certificates._self_signed())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    pin = x509.load_pem_x509_certificate(file.read_bytes()).fingerprint(SHA256()).hex()
    with (
        context.wrap_socket(socket.create_server(("127.0.0.1", 0)), server_side=True) as listener,
        ThreadPoolExecutor() as server,
        pytest.raises(WrongCertificate, match="expired on 2001-02-03"),
    ):
        server.submit(lambda: listener.accept()[0].close())
        harness_rpc.connect(f"127.0.0.1:{listener.getsockname()[1]}#{pin}", TOKEN)
