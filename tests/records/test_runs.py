from harness_rpc import open_record
from tests.records.test_recording import shows
from tests.runner.conftest import project  # noqa: F401

AGENT = """
import glob, os
def agent(env):
    env.ticks([{}] * 3)
    seed = env.instruction.split()[-1]
    if seed == "1":
        env.tick({"keys": ["q"]})
        raise ValueError("lost my way")
    if seed == "2":
        for path in glob.glob("runs/*/*/seed-2/episode.mcap"):
            os.unlink(path)
            os.symlink(os.path.abspath("mine.py"), path)
    env.tick({"keys": ["q"]})
"""


def test_a_run_brings_each_record_back_from_an_endpoint(project, endpoint, monkeypatch):  # noqa: F811
    monkeypatch.setenv("HARNESS_WORKER_TOKEN", "secret")
    project.write("mine.py", AGENT)
    keys = f'endpoint = "{endpoint}"\nagent = "mine:agent"\ntasks = "play"\nseeds = "0-2"'
    project.write("experiments/far.toml", keys)
    project.harness("run", "far", status=3)
    won, crashed, swapped = (open_record(f"runs/far/play/seed-{seed}") for seed in range(3))
    assert won.outcome.success and shows(won.steps[3].after, 4) and not won.attachments
    assert crashed.attachment("error.json")["status"] == "agent_error"
    assert crashed.outcome.success and (won.verdict, crashed.verdict) == ("passed", "agent_error")
    assert swapped.outcome.success and not swapped.path.is_symlink()
    assert (project.path / "mine.py").read_text() == AGENT


def test_an_experiment_may_leave_the_images_out(project):  # noqa: F811
    project.experiment("record_images = false")
    project.harness("run", "trial")
    record = open_record("runs/trial/win/seed-0")
    assert (
        record.outcome.steps
        == len(record.steps)
        == project.summary("win", 0, "runs/trial")["steps"]
    )
    assert not record.steps[0].after.images
