import json
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import pytest

from tests.protocol.support import PROBE, served

TOKEN = "the-token-of-the-run"


class Client:
    """Knows the HTTP API and nothing of ours."""

    def __init__(self, address, token=TOKEN):
        self.address, self.url, self.token = address, f"http://{address}", token
        self.connection = HTTPConnection(address, timeout=60)

    def send(self, body, headers=(), verb="POST", path="/rpc"):
        bearer = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        body = body if isinstance(body, bytes) else json.dumps(body)
        self.connection.request(verb, path, body, bearer | dict(headers))
        self.response = self.connection.getresponse()
        return self.response.status, json.loads(self.response.read())

    def ask(self, method, **arguments):
        status, reply = self.send({"method": method, "arguments": arguments})
        assert (status, list(reply)) == (200, ["result"]), reply
        return reply["result"]

    def call(self, name, **arguments):
        return self.ask("call", name=name, arguments=arguments)

    def error(self, name, **arguments):
        body = {"method": "call", "arguments": {"name": name, "arguments": arguments}}
        status, reply = self.send(body)
        assert (status, list(reply)) == (400, ["error"]), reply
        return reply["error"]

    def close(self):
        self.connection.close()


@contextmanager
def serving(*arguments, **options):
    with (
        served("--http", *arguments, HARNESS_WORKER_TOKEN=TOKEN, **options) as (_, address),
        closing(Client(address)) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def probe():
    with serving("--factory", PROBE) as client:
        yield client
