"""A kind is one folder: what it holds is found by the kind's name, and only when it is needed."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import harness_rpc
from harness_rpc import ConfigError
from harness_rpc.adapters.gymnasium import actions_of
from harness_rpc.embodiment import load_embodiment
from harness_rpc.kinds import KINDS, Kind
from harness_rpc.packages.scaffold import new_package
from harness_rpc.skills.prompt import write_prompt
from harness_rpc.v1.profile_pb2 import Command, Profile

SOURCE = Path(harness_rpc.__file__).parent
DIAL = {
    "__init__.py": "",
    "facts.py": "from harness_rpc.kinds.facts import Facts\nclass FACTS(Facts): notches: int = 1",
    "profile.py": "def prompt(profile): yield f'The dial has {profile[\"notches\"]} notches.'",
    "commands.py": "def probe_commands(profile, state, count): return range(count)\n"
    "def caption(command, target): return f'turn to {command}'",
    "template/embodiment.toml": 'name = "$name"\nkind = "dial"\nnotches = 7',
    "template/worker.py": "NAME = '$name'",
    "template/agent.py": "",
}


def test_a_new_folder_gives_its_template_facts_prompt_probes_and_captions(tmp_path, monkeypatch):
    (tmp_path / "dial_kind/template").mkdir(parents=True)
    for name, text in DIAL.items():
        (tmp_path / "dial_kind" / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(KINDS, "dial", Kind("dial", "dial_kind"))

    package = new_package("safe", "dial", tmp_path)
    assert (package / "safe/worker.py").read_text() == "NAME = 'safe'"
    profile = load_embodiment(package / "embodiments/safe/embodiment.toml").facts
    prompt = write_prompt(profile | {"step_limit": None}, "Open it.")
    assert prompt.splitlines()[1:] == ["The dial has 7 notches.", "", "Task: Open it."]
    assert KINDS["dial"].probe_commands(profile, {}, 3) == [0, 1, 2]
    assert KINDS["dial"].caption(2) == "turn to 2"
    with pytest.raises(ConfigError, match="safe is a dial, not a game or a robot"):
        actions_of(profile)


def test_the_protocol_and_the_skills_have_the_same_kinds():
    def members(message):
        return [field.name for field in message.DESCRIPTOR.oneofs_by_name["kind"].fields]

    assert members(Profile) == list(KINDS)
    assert members(Command) == ["malformed", *KINDS]
    assert all((SOURCE / f"skills/{name}.py").is_file() for name in KINDS)


def test_only_a_kinds_folder_and_its_skills_hold_its_name():
    found = []
    for file in SOURCE.rglob("*.py"):
        path = file.relative_to(SOURCE).as_posix()
        nodes = ast.walk(ast.parse(file.read_text()))
        named = {node.value for node in nodes if isinstance(node, ast.Constant)} & KINDS.keys()
        for name in named:
            if not path.startswith((f"kinds/{name}/", f"skills/{name}.py")):
                found.append(path)
    # The HTTP API's format has fixed words for a screen, whatever its kind.
    assert set(found) == {"server/http_api.py"}


def test_a_worker_loads_no_other_kinds_shield_or_facts():
    code = """
import sys
from harness_rpc.kinds import KINDS, build_profile
profile = build_profile({'kind': 'game', 'name': 'g', 'control_hz': 20}, None, [])
KINDS['game'].shield(profile, None)
print(*sorted(name.split('.', 2)[2] for name in sys.modules if name.count('.') == 3
              and name.startswith('harness_rpc.kinds.')))
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert loaded == ["game.commands", "game.facts", "game.profile", "game.shield"]
