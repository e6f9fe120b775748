"""A report as a table, JSON, CSV or Markdown. Each escapes the names and errors that it shows."""

import csv
import io
import re
from collections.abc import Callable, Iterator

from rich.cells import cell_len

from harness_rpc.episodes.summary import UNJUDGED, EpisodeId, pretty_json
from harness_rpc.errors import ConfigError
from harness_rpc.runner.reports.report import RunReport, ScoreReport
from harness_rpc.runner.reports.scores import Comparison, EpisodeStats, Rate

_MAX_LISTED_FAULTS = 20
_Rows = list[list[str]]


def render(report: ScoreReport, format: str = "table") -> str:
    """Formats a report as text.

    Args:
        report: The result of `run` or `report`.
        format: "table", "json", "csv" or "markdown".

    Returns:
        The text, ending in a newline.

    Raises:
        ConfigError: The format is unknown.
    """
    if format.lower() not in _WRITERS:
        raise ConfigError(f"there is no format {format!r}; use {', '.join(_WRITERS)}")
    return _WRITERS[format.lower()](report)


def printable(text: str) -> str:
    """Escapes control characters, so that text can't move a terminal's cursor."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def align(rows: _Rows, left: int = 1) -> list[str]:
    """Lines of columns, the first `left` of them left-aligned and the others right-aligned."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(column: int, text: str) -> str:
        gap = " " * (widths[column] - cell_len(text))
        return text + gap if column < left else gap + text

    return ["  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in cells]


def _table(report: ScoreReport) -> str:
    blocks = []
    for run in report.runs:
        header, *body, total = align(_rows(run))
        rule = "-" * len(header)
        blocks += [[printable(_title(run))], [header, rule, *body, rule, total]]
        blocks += [list(map(printable, lines)) for lines in (_verdict(run), _faults(run)) if lines]
    blocks += [list(map(printable, _comparison(each))) for each in report.comparisons]
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _markdown(report: ScoreReport) -> str:
    blocks = []
    for run in report.runs:
        rows = [[_escape_markdown(cell) for cell in row] for row in _rows(run)]
        rows.insert(1, [":--", *["--:"] * (len(rows[0]) - 1)])
        blocks.append([f"## {_escape_markdown(_title(run))}"])
        blocks.append([f"| {' | '.join(row)} |" for row in rows])
        blocks.append([f"- {_escape_markdown(line)}" for line in (*_verdict(run), *_faults(run))])
    for comparison in report.comparisons:
        title, *lines = map(_escape_markdown, _comparison(comparison))
        blocks += [[f"## {title}"], [f"- {line}" for line in lines]]
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _escape_markdown(text: str) -> str:
    # An underscore between letters is plain text in Markdown.
    return re.sub(r"([\\`*\[\]<>|&~$@#]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", printable(text))


def _csv(report: ScoreReport) -> str:
    """A row for each task and, with `scope` "run", one for the whole of each run."""
    errors = ("worker_errors", "provider_errors")
    counts = ("episodes", "passed", "failed", "agent_errors", "timeouts", *errors)
    means = ("mean_reward", "mean_process_score", "mean_steps")
    rates = ("success_rate", "success_low", "success_high", "success_without_errors")
    last = ("notes", "unrated", "endings")
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(("run", "bench", "agent", "scope", "task", *counts, *rates, *means, *last))
    for run in report.runs:
        scopes = [("task", task, each, "") for task, each in run.tasks.items()]
        for scope, task, each, notes in [*scopes, ("run", "", run.total, " ".join(run.notes))]:
            names = map(_escape_formula, (run.folder, run.bench or "", _agent(run), scope, task))
            figures = [getattr(each, name) for name in counts]
            figures += [each.success.rate, each.success.low, each.success.high]
            figures += [each.success_without_errors.rate, *(getattr(each, name) for name in means)]
            writer.writerow(
                (*names, *figures, _escape_formula(notes), each.unrated, _endings(each))
            )
    return text.getvalue()


def _escape_formula(text: str) -> str:
    """Keeps a spreadsheet from taking text for a formula, also where it splits cells at `;`."""
    return re.sub(r"(^|;)(?=[ \"]*[=+\-@])", r"\1'", printable(text))


def _agent(run: RunReport) -> str:
    return f"{run.agent} (the bench's reference agent)" if run.reference_agent else run.agent or ""


def _title(run: RunReport) -> str:
    if run.agent is None:
        return run.folder
    return f"{run.folder}: {run.bench or 'an endpoint'} played by {_agent(run)}"


def _rows(run: RunReport) -> _Rows:
    graded = run.total.mean_process_score is not None

    def row(name: str, each: EpisodeStats) -> list[str]:
        means = [each.mean_reward, *([each.mean_process_score] if graded else []), each.mean_steps]
        verdicts = (each.passed, each.failed) if each.success.of else ("-", "-")
        counts = map(str, (each.episodes, *verdicts, each.errors))
        success = _percent(each.success.rate), _interval(each.success)
        return [name, *counts, *success, *map(_mean, means)]

    header = ["task", "episodes", "passed", "failed", "errors", "success", "95% interval", "reward"]
    return [
        [*header, *(["process"] if graded else []), "steps"],
        *(row(task or "default", each) for task, each in run.tasks.items()),
        row("all", run.total),
    ]


def _verdict(run: RunReport) -> list[str]:
    total = run.total
    lines = [f"Success: {_rate(total.success)}"]
    if total.unrated and total.success.of:
        lines.append(f"That leaves out {total.unrated} episode(s) whose success is not defined.")
    elif total.unrated:
        lines = [f"Mean reward: {_mean(total.mean_reward)} (success is not defined)"]
    if total.errors and total.success.of:
        whose = "worker and provider" if total.provider_errors else "worker"
        lines.append(f"Without {whose} errors: {_rate(total.success_without_errors)}")
    if total.agent_errors or total.timeouts:
        among = "episodes" if total.unrated else "failures"
        lines.append(
            f"The {among} include {total.agent_errors} agent error(s) "
            f"and {total.timeouts} timeout(s)."
        )
    if total.endings:
        lines.append(f"Endings: {_endings(total)}.")
    return lines + run.notes


def _endings(stats: EpisodeStats) -> str:
    return ", ".join(f"{each.text} ({each.episodes})" for each in stats.endings)


def _faults(run: RunReport) -> list[str]:
    faults = sorted(run.faults, key=lambda fault: fault.status not in UNJUDGED)
    lines = [f"{f.status}: {EpisodeId(f.task, f.seed)}: {f.error}" for f in faults]
    if more := lines[_MAX_LISTED_FAULTS:]:
        lines[_MAX_LISTED_FAULTS:] = [f"and {len(more)} more, which --format json lists"]
    return lines


def _comparison(pair: Comparison) -> Iterator[str]:
    shared = pair.shared + (pair.rewards.shared if pair.rewards else 0)
    yield f"{pair.first} against {pair.second}, on {shared} shared episode(s)"
    if pair.shared:
        alone = "passed here alone"
        yield f"{pair.first}: {_rate(pair.first_success)}; {pair.only_first_passed} {alone}"
        yield f"{pair.second}: {_rate(pair.second_success)}; {pair.only_second_passed} {alone}"
        gain = 100 * (pair.only_second_passed - pair.only_first_passed) / pair.shared
        yield f"Difference: {gain:+.1f} points for {pair.second} (McNemar p = {pair.p_value:.2g})"
    if rewards := pair.rewards:
        yield f"By reward, on the {rewards.shared} whose success is not defined:"
        yield f"{pair.first}: mean {_mean(rewards.first_mean)}; higher in {rewards.first_higher}"
        yield f"{pair.second}: mean {_mean(rewards.second_mean)}; higher in {rewards.second_higher}"
        yield f"Sign test: p = {rewards.p_value:.2g}"
    if pair.left_out:
        yield f"Left out: {pair.left_out} that one run lacks, or with a worker or provider error"


def _mean(mean: float | None) -> str:
    """Two decimals, or more where it is small: only 0 shows as 0."""
    if mean is None:
        return "-"
    return f"{mean:.2g}" if abs(mean) < 0.1 else f"{round(mean, 2):.12g}"


def _percent(rate: float | None) -> str:
    if rate is None:
        return "-"
    # Never round to 0% or 100%.
    return f"{rate:.0%}" if rate in (0, 1) else f"{min(max(rate, 0.001), 0.999):.1%}"


def _interval(rate: Rate) -> str:
    return f"{_percent(rate.low)} to {_percent(rate.high)}" if rate.of else "-"


def _rate(rate: Rate) -> str:
    share = f" = {_percent(rate.rate)} (95% interval {_interval(rate)})" if rate.of else ""
    return f"{rate.passed}/{rate.of}{share}"


_WRITERS: dict[str, Callable[[ScoreReport], str]] = {
    "table": _table,
    "json": lambda report: pretty_json(report).decode(),
    "csv": _csv,
    "markdown": _markdown,
}
