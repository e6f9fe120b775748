"""Plays experiments into folders of results, and reports on them.

Each name loads on first use: a report needs no gRPC, and an agent's process needs none of this.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness_rpc.runner.reports.formats import render as render
    from harness_rpc.runner.reports.report import Report as Report
    from harness_rpc.runner.reports.report import report as report
    from harness_rpc.runner.results.reading import read_results as read_results
    from harness_rpc.runner.results.summary import Summary as Summary
    from harness_rpc.runner.runs import Incomplete as Incomplete
    from harness_rpc.runner.runs import run as run
else:
    _MODULES = {
        "Incomplete": "runs",
        "Report": "reports.report",
        "Summary": "results.summary",
        "read_results": "results.reading",
        "render": "reports.formats",
        "report": "reports.report",
        "run": "runs",
    }
    __all__ = list(_MODULES)

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
