import base64
import functools
import http.server
import ssl
import subprocess
import sys
import threading

import pytest


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A HARNESS_HOME that does not exist yet, and an empty current folder."""
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "my home"))
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    monkeypatch.delenv("HARNESS_REGISTRY", raising=False)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path / "my home"
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def registry(tmp_path, monkeypatch):
    (tmp_path / "registry").mkdir()
    monkeypatch.setenv("HARNESS_REGISTRY", str(tmp_path / "registry"))
    return tmp_path / "registry"


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    pem = tmp_path_factory.mktemp("tls") / "loopback.pem"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    rest = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", pem, "-out", pem]
    subprocess.run([*request.split(), *rest], check=True, capture_output=True)
    return pem


class _Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        given = self.headers.get("Authorization")
        self.server.logins.append(given)
        login = self.server.login
        if login and given != f"Basic {base64.b64encode(login.encode()).decode()}":
            self._answer(401, "WWW-Authenticate", 'Basic realm="test"')
        elif self.server.redirect:
            self._answer(302, "Location", self.server.redirect + self.path)
        else:
            super().do_GET()

    def _answer(self, status, header, value):
        self.send_response(status)
        self.send_header(header, value)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve(certificate, monkeypatch):
    """Serves a folder on loopback, over TLS with a certificate that this test trusts."""
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("GIT_SSL_CAINFO", str(certificate))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(folder, login=None, redirect=None, tls=True):
        handler = functools.partial(_Handler, directory=folder)
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.login, server.redirect, server.logins = login, redirect, []
        server.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
