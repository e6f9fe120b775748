import csv
import io
import itertools
import json
import random
import re
import statistics
from html.parser import HTMLParser

import numpy as np
import pytest

from harness_rpc import runner
from harness_rpc.episodes.summary import EpisodeId, Summary
from harness_rpc.errors import ConfigError
from harness_rpc.records import add_to_record
from harness_rpc.runner.reports.comparisons import compare
from harness_rpc.runner.reports.returns import describe_returns
from harness_rpc.runner.reports.scores import aggregate, unrated_tasks, wilson
from harness_rpc.worlds.usage import usage_of


def played(rewards, task="swing", ended_by="environment", first_seed=0, **fields):
    fields |= {"task": task, "status": "scored", "ended_by": ended_by}
    return [Summary(seed=n, reward=r, **fields) for n, r in enumerate(rewards, first_seed)]


def total(summaries):
    return aggregate(summaries, unrated_tasks(summaries))


def compared(first, second):
    return compare(("a", "b"), *({s.episode: s for s in run} for run in (first, second)))


def test_the_figures_of_returns_are_the_textbooks():
    rewards = [-100.0, 1.0, 2.0, 3.0, 4.0, 5.0, 9.0, 700.0]
    found = total(played(rewards)).returns
    assert (found.mean, found.median, found.interquartile_mean) == (78, 3.5, 3.5)
    assert found.deviation == pytest.approx(statistics.stdev(rewards))
    assert total(played([1.0], "a") + played([9.0], "b")).returns.mean_interval is None


@pytest.mark.parametrize("resample", [True, False])
def test_an_interval_covers_the_truth_and_ignores_how_far_apart_the_tasks_are(resample):
    chance, covered = np.random.default_rng(1), []
    for _ in range(100):
        draws = itertools.product([("low", -1), ("high", 1)], range(30))
        returns = {EpisodeId(task, seed): chance.normal(mean) for (task, mean), seed in draws}
        found = describe_returns(returns, resample)
        covered.append([a < 0 < b for a, b in (found.mean_interval, found.interquartile_interval)])
    assert all(0.88 <= share < 1 for share in np.mean(covered, axis=0))
    apart = {episode: value + 1000 * (episode.task == "high") for episode, value in returns.items()}
    widths = [np.ptp(describe_returns(each, resample).mean_interval) for each in (returns, apart)]
    assert widths[0] == pytest.approx(widths[1])


def test_leaving_early_never_raises_a_mean_return():
    whole, idle = played([-829.0, -1200.0]), played([0.0, 0.0], ended_by="agent")
    assert (total(idle).mean_reward, total(idle).left_early) == (None, 2)
    quitter = whole + played([-5.0, -2000.0], ended_by="agent", first_seed=2)
    assert total(quitter).mean_reward == (-829 - 1200 - 1200 - 2000) / 4
    rewards = compared(whole, idle).rewards
    assert (rewards.second_mean, rewards.first_higher, rewards.second_higher) == (-1200, 1, 0)
    # Where rewards only add up, to stop is no gain, and is how a screen's episode ends.
    assert total(played([0.5], ended_by="agent", success=False)).mean_reward == 0.5


def test_an_answer_keeps_its_grade():
    graded = played([0.8, 0.7], ended_by="answered")
    assert (total(graded).mean_reward, total(graded).left_early) == (0.75, 0)
    assert total(graded + played([0.0], ended_by="max_steps", first_seed=2)).mean_reward == 0.5


def test_runs_are_compared_by_return_task_by_task_and_their_differences_named():
    first = played([0.0, 5.0], "a", success=False) + played([7.0], "b", success=False)
    second = played([-829.0, 5.0], "a", success=False) + played([7.0], "b", success=True)
    pair = compared(first, second)
    assert [(each.task, each.seed) for each in pair.differences] == [("b", 0), ("a", 0)]
    assert (pair.tasks["a"].mean_reward, pair.tasks["b"].passed) == ((2.5, -412), (0, 1))
    assert pair.rewards.second_mean - pair.rewards.first_mean == pytest.approx(-829 / 3)


def test_pass_rates_equal_a_count_over_every_choice_of_tries():
    chance = random.Random(0)
    results = [[chance.random() < 0.5 for _ in range(5)] for _ in range(12)]
    summaries = [
        Summary(task="t", seed=seed, repeat=repeat, status="scored", success=won)
        for seed, tries in enumerate(results)
        for repeat, won in enumerate(tries)
    ]
    found = total(summaries)
    assert [each.k for each in found.repeats] == [1, 2, 3, 4, 5]
    for rate in found.repeats:
        choices = [each for tries in results for each in itertools.combinations(tries, rate.k)]
        counted = [statistics.mean(map(rule, choices)) for rule in (any, all)]
        assert [rate.any, rate.all] == pytest.approx(counted)
    as_if_independent = wilson(found.passed, 60)
    assert found.success.low < as_if_independent.low < as_if_independent.high < found.success.high


def test_outcome_keys_are_averaged_and_a_partly_known_cost_is_not_given():
    paid = {"input_tokens": 100, "cost_usd": 0.25}
    summaries = played([0.0], usage=paid, details={"coins": 3, "near": True, "page": "x"})
    summaries += played([0.0], "other", usage=paid, details={"coins": 4, "near": False})
    assert total(summaries).details == {"coins": 3.5, "near": 0.5}
    assert total(summaries).usage == {"input_tokens": 200, "cost_usd": 0.5}
    assert total(summaries + played([0.0], usage={"input_tokens": 1})).usage == {
        "input_tokens": 201
    }


def test_a_trajectory_gives_its_totals_or_else_its_steps_sums(tmp_path):
    steps = [{"metrics": {"prompt_tokens": 7, "completion_tokens": n}} for n in (1, 2, "x", -4)]
    trajectory = {"steps": [*steps, {}], "final_metrics": {"total_prompt_tokens": 30}}
    (file := tmp_path / "trajectory.json").write_text(json.dumps(trajectory), "utf-8-sig")
    assert usage_of(file) == {"input_tokens": 30, "output_tokens": 3}
    file.write_text("[]")
    assert usage_of(file) == {}


def test_repeats_are_played_resumed_and_sent_as_one_page(project):
    flags = ("run", "toy", "--tasks=win,lose<b>", "--repeats=2", "--output=out")
    assert "pass@1 50.0%, pass@2 50.0%" in project.harness(*flags).stdout
    assert project.names("out/win") == ["seed-0", "seed-0.1"]
    assert "0 episode(s) to play, 4 finished" in project.harness(*flags, "--resume").stderr
    with pytest.raises(ConfigError, match="repeats was 2"):
        runner.run("toy", tasks=["win", "lose<b>"], repeats=3, output="out", resume=True)
    report = runner.report("out")
    assert next(csv.DictReader(io.StringIO(runner.render(report, "csv"))))["pass^2"] == "1.0"

    said = [{"role": "assistant", "text": "<script>alert(1)</script>"}]
    add_to_record("out/win/seed-0.1/episode.mcap", "transcript.json", said)
    page, tags, parser = runner.render(report, "html"), [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(tag)
    parser.feed(page)
    assert (tags.count("details"), tags.count("b"), "script" in tags) == (4, 4, False)
    assert "&lt;script&gt;alert(1)" in page
    assert set(re.findall(r'src="([^,]*),', page)) == {"data:image/jpeg;base64"}
