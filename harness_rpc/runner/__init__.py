"""Plays experiments into folders of results, and reports on them.

Each name loads on first use: a report needs no gRPC, and an agent's process needs none of this.
"""

from typing import TYPE_CHECKING

from harness_rpc.lazy_names import lazy_names

if TYPE_CHECKING:
    from harness_rpc.runner.reports.formats import render as render
    from harness_rpc.runner.reports.report import Report as Report
    from harness_rpc.runner.reports.report import report as report
    from harness_rpc.runner.results.reading import read_results as read_results
    from harness_rpc.runner.results.summary import Summary as Summary
    from harness_rpc.runner.runs import Incomplete as Incomplete
    from harness_rpc.runner.runs import run as run
else:
    _NAMES = {
        "reports.formats": "render",
        "reports.report": "Report report",
        "results.reading": "read_results",
        "results.summary": "Summary",
        "runs": "Incomplete run",
    }
    __getattr__, __dir__, __all__ = lazy_names(__name__, _NAMES)
