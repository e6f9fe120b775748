"""Plays on two Ray nodes, of which one can't see the user's folders, and prints what came of it."""

import json
import os
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import harness_rpc
from benchmarks.cluster import ADDRESS, Node
from harness_rpc import packages, runner

# It waits, so that the other slot gets the other episode.
WHICH_GPU = "printenv CUDA_VISIBLE_DEVICES; sleep 2"
FILES = {
    "rules/package.toml": '[package]\nname = "rules"\nversion = "1"\nsummary = "The answer"',
    "rules/rules.py": "KEY = 'w'",
    "quiz/package.toml": """
        [package]
        name = "quiz"
        version = "1"
        summary = "One question"
        depends = ["rules"]
    """,
    "quiz/benches/quiz/bench.toml": """
        name = "quiz"
        summary = "Press the right key"
        kind = "game"
        factory = "quiz:Quiz"
        gpus = 2
        [environment]
        requirements = ["six"]
    """,
    "quiz/quiz.py": """
        import os, sys, numpy, rules, six

        class Quiz:
            def profile(self):
                return {"kind": "game", "name": "quiz", "control_hz": 20, "screen": [8, 8]}
            def reset(self, seed):
                self.keys = []
                return {"instruction": str(seed)}
            def tick(self, command): self.keys += command["keys"]
            def state(self): return {}
            def observe(self): return {"images": {"screen": numpy.zeros((8, 8, 3), "uint8")}}
            def outcome(self):
                facts = {name: os.environ[name] for name in ("NODE", "CUDA_VISIBLE_DEVICES")}
                won = self.keys == [rules.KEY]
                return {"success": won, "reward": 1.0, "python": sys.prefix, **facts}
    """,
    "work/trial.toml": """
        bench = "quiz"
        agent = "player:play"
        seeds = "0-7"
        practice_seeds = [99]
        [isolation]
        readable = ["key.txt"]
        network = ["all"]
        variables = ["NODE", "HARNESS_HOME"]
    """,
    "work/key.txt": "w",
    "work/.env": "SECRET=1",
    "work/player.py": """
        import json, os, socket, time
        from pathlib import Path

        def files(folder):
            return sorted(file.name for file in folder.rglob("[!.]*.*") if file.is_file())

        def play(env):
            notes, output = (Path(os.environ[f"HARNESS_{each}"]) for each in ("NOTES", "OUTPUT"))
            if env.instruction == "99":
                (notes / "learned").write_text(Path(__file__).with_name("key.txt").read_text())
            env.tick({"keys": [(notes / "learned").read_text()]})
            home = Path(os.environ["HARNESS_HOME"])
            print(json.dumps({
                "transport": env.transport,
                "dotenv": Path(".env").exists(),
                "token": "RAY_AUTH_TOKEN" in os.environ,
                "files": files(home),
                "originals": files(Path.home() / "user"),
            }))
            if env.instruction == "0":
                (output / "large").write_bytes(bytes(range(256)) * 70_000)
                (output / "link").symlink_to("large")
            # The second node plays a few and stalls. The first waits until that one is killed.
            on_second = os.environ["NODE"] == "second"
            if on_second and env.instruction in ("5", "6"):
                socket.create_server(("127.0.0.1", 7000)).detach()
                time.sleep(100)
            for _ in range(900 * (env.instruction != "99" and not on_second)):
                if socket.socket().connect_ex(("127.0.0.1", 7001)) == 0:
                    break
                time.sleep(0.1)
    """,
}


def write_files(user):
    for name, text in FILES.items():
        (user / name).parent.mkdir(parents=True, exist_ok=True)
        (user / name).write_text(textwrap.dedent(text))
    return user


def harness(*arguments, prefix=()):
    command = [*prefix, sys.executable, "-m", "harness_rpc", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def ended(process):
    out, err = process.communicate(timeout=100)
    return {"status": process.returncode, "out": out, "err": err}


def main():
    user = write_files(Path.home() / "user")
    os.environ |= {"HARNESS_HOME": str(user / "home"), "UV_PYTHON_DOWNLOADS": "never"}
    os.chdir(user / "work")
    flags = ("--num-cpus=2", "--num-gpus=2")  # Ray only counts devices, so none need exist
    os.environ["CUDA_VISIBLE_DEVICES"] = "6,GPU-7a"
    head = Node("head", *flags)
    packages.install([str(user / "rules"), str(user / "quiz")])
    head.wait()
    second = Node("second", *flags, unseen=(user,)).wait()

    run = harness("run", "trial.toml", "--ray", ADDRESS)
    for _ in range(900):
        if run.poll() is not None or socket.socket().connect_ex(("127.0.0.1", 7000)) == 0:
            break
        time.sleep(0.1)
    second.kill()
    with socket.create_server(("127.0.0.1", 7001)):
        seen = {"run": ended(run)}
        folder = Path("runs/trial")
        lines = (folder / "results.jsonl").read_text().splitlines()
        seen["results"] = list(map(json.loads, lines))
        (folder / "results.jsonl").write_text("\n".join(lines[:-2]) + "\n")
        for summary in seen["results"][-2:]:
            (folder / f"default/seed-{summary['seed']}/summary.json").unlink()
        seen["resumed"] = ended(harness("run", "--ray", "trial.toml", "--resume"))
    # A bench that asks for no GPU, and a driver under `uv run`, for which Ray has a hook.
    uv_run = [Path(sys.executable).with_name("uv"), "run", "--no-project", "--offline"]
    ended(harness("run", "fakegame", "--ray", "--seeds=0-1", f"--agent={WHICH_GPU}", prefix=uv_run))
    seen["in turn"] = [log.read_text().strip() for log in Path("runs/fakegame").rglob("agent.log")]
    episode = folder / "default/seed-0"
    seen |= {
        "manifest": json.loads((folder / "run.json").read_text()),
        "passed": runner.report(folder).runs[0].total.passed,
        "steps": [len(harness_rpc.open_record(each).steps) for each in folder.glob("default/*")],
        "agents": [json.loads(log.read_text()) for log in folder.glob("default/*/agent.log")],
        "large": (episode / "agent/link").read_bytes() == bytes(range(256)) * 70_000,
        "notes": (folder / "@notes/learned").read_text(),
        "left": [each.name for each in (head.home / "ray/slots").iterdir()],
        "home": str(Path.home()),
    }
    print(json.dumps(seen))


if __name__ == "__main__":
    main()
