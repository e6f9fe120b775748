from pathlib import Path

import pytest

import harness_rpc
from harness_rpc.packages.scaffold import new_package


@pytest.fixture(scope="package")
def serve(tmp_path_factory):
    """Gives a bench, a rig or "template:KIND" as a worker, which the tests share."""
    workers = {}

    def start(name, options):
        if name.startswith("template:"):
            folder = new_package("sample", name.partition(":")[2], tmp_path_factory.mktemp("new"))
            return harness_rpc.launch(str(folder / "benches/sample/bench.toml"))
        if name[0].isupper():
            env = {"PYTHONPATH": str(Path(__file__).parent)}
            return harness_rpc.launch(factory=f"rigs:{name}", options=options, env=env)
        return harness_rpc.launch(name, options=options)

    def get(name, **options):
        if (key := (name, repr(options))) not in workers:
            workers[key] = start(name, options)
        return workers[key]

    yield get
    for worker in workers.values():
        worker.close()
