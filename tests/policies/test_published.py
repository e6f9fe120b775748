"""The published benchmarks' experiments. `interop/` plays those that need their own packages."""

import gymnasium
import pytest

from harness_rpc import ConfigError, packages, runner
from harness_rpc.runner.planning.plan import choose_experiment, make_plan


def plan(name, tasks=()):
    experiment = choose_experiment(name, tasks=tasks)
    return make_plan(experiment, packages.ensure_bench(experiment))


@pytest.mark.parametrize(
    ("name", "tasks"), [("mt10", 10), ("mt50", 50), ("pusht", 1), ("fetch", 4), ("minigrid", 4)]
)
def test_each_experiment_has_50_seeds_and_an_environment_of_its_own(name, tasks):
    found = plan(name)
    assert (len(found.settings.tasks), len(found.settings.seeds)) == (tasks, 50)
    assert found.bench.environment.needs_build


def test_a_misspelt_task_of_metaworld_stops_the_run():
    with pytest.raises(ConfigError, match="did you mean 'reach-v3'"):
        plan("metaworld", ["reach-v2"])


def test_atari_scores_as_a_direct_loop(tmp_path):
    runner.run("atari", tasks=["ALE/Qbert-v5"], seeds=[3], output=tmp_path / "out")
    [summary] = runner.read_results(tmp_path / "out").summaries.values()
    env, total, steps, over = gymnasium.make("ale_py:ALE/Qbert-v5"), 0, 0, False
    env.reset(seed=3)
    env.action_space.seed(0)  # as the reference agent draws
    while not over:
        _, reward, over, _, _ = env.step(env.action_space.sample())
        total, steps = total + reward, steps + 1
    assert (summary.reward, summary.steps, summary.success) == (total, steps, None)
