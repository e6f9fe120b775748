"""Runs every check on one task of a worker."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import structs

from harness_rpc import packages
from harness_rpc.compliance.checks import Checks, Failed, NotChecked
from harness_rpc.compliance.report import Finding, Report
from harness_rpc.compliance.subject import Subject
from harness_rpc.errors import BadRequest, ConfigError, HarnessError, MissingDependency, WorkerError
from harness_rpc.packages.importing import is_reference
from harness_rpc.packages.starting import bench_or_experiment
from harness_rpc.runner.planning.plan import make_plan
from harness_rpc.runner.waiting import call_within

MAX_STEPS = 100_000


def check(
    bench: str | Path | None = None,
    *,
    factory: str | None = None,
    options: Mapping[str, Any] | None = None,
    embodiment: str | Path | None = None,
    agent: str | None = None,
    task: str | None = None,
    seeds: str | Sequence[int] = "0-2",
    steps: int = 40,
    timeout: float = 300,
    on_finding: Callable[[Finding], object] = lambda finding: None,
) -> Report:
    """Checks the worker of a bench, an experiment or a `factory`, on `task` (by default the first).

    The idle and reference agents play all `seeds`. Episodes are compared on the first, for `steps`
    steps. A check that takes more than `timeout` seconds fails. A fault of the worker is a finding;
    only a wrong argument or a missing dependency raises.
    """
    if (bench is None) == (factory is None):
        raise ConfigError("name either a bench or a factory (--factory MODULE:FUNCTION)")
    if factory is not None and not is_reference(factory):
        raise ConfigError(f'the factory {factory!r} must look like "module:function"')
    if not 1 <= steps <= MAX_STEPS or not timeout > 0:
        raise ConfigError(f"steps must be 1 to {MAX_STEPS:,}, and timeout more than 0")
    found, named = (None, None) if bench is None else bench_or_experiment(bench)
    base = named or packages.Experiment(name=found.name if found else str(factory))
    experiment = structs.replace(
        base,
        agent=agent or base.agent or (None if found and found.reference_agent else "idle"),
        tasks=(task,) if task else base.tasks,
        practice_seeds=(),
        seeds=packages.parse_seeds(seeds, "--seeds"),
        worker={**base.worker, **(options or {})},
    )
    if found:
        found.check_options(experiment.worker, "options")
        packages.prepare_environment(found)  # A long install is no fault of the worker's.
    embodiment = packages.find_embodiment(embodiment) if embodiment else None

    findings: list[Finding] = []
    with closing(Subject(make_plan(experiment, found), factory, embodiment)) as subject:
        checks = Checks(subject, experiment.seeds, steps)
        for name in Checks.NAMES:
            if findings and not checks.can_go_on:
                break
            try:
                finding = call_within(
                    timeout, subject.stop, partial(_attempt, name, checks, subject)
                )
            except TimeoutError:
                finding = Finding(name, "failed", f"it did not finish in {timeout:g} s (timeout)")
                checks.can_go_on = False
            findings.append(finding)
            on_finding(finding)
    if left := Checks.NAMES[len(findings) :]:
        findings.append(Finding("the rest", "not checked", ", ".join(left)))
        on_finding(findings[-1])
    return Report(" ".join(filter(None, (experiment.name, subject.task))), tuple(findings))


def assert_compliant(bench: str | Path | None = None, **arguments: Any) -> None:
    """For a test: `check`, raising AssertionError with the whole report if any check failed."""
    __tracebackhide__ = True
    if not (report := check(bench, **arguments)):
        raise AssertionError(str(report))


def _attempt(name: str, checks: Checks, subject: Subject) -> Finding:
    try:
        return Finding(name, "passed", checks.run(name))
    except NotChecked as reason:
        return Finding(name, "not checked", str(reason))
    except Failed as fault:
        return Finding(name, "failed", str(fault))
    except MissingDependency:
        raise
    except HarnessError as error:
        if isinstance(error, BadRequest) and not checks.can_go_on:
            raise ConfigError(str(error)) from None  # The first reset refused the task.
        traceback = subject.log_tail() if isinstance(error, WorkerError) else ""
        subject.retire()
        return Finding(name, "failed", f"{error}\n{traceback}".strip())
