import os
import re

import pytest

import harness_rpc

from .provider import Provider


@pytest.fixture
def provider(monkeypatch):
    for name in list(os.environ):
        if re.match(r"(OPENAI|ANTHROPIC)_|(HTTPS?|ALL)_PROXY", name.upper()):
            monkeypatch.delenv(name)
    monkeypatch.setattr("harness_rpc.adapters.model.provider.FIRST_PAUSE_SECONDS", 0.001)
    with Provider() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def game():
    with harness_rpc.launch("fakegame") as worker:
        yield worker
