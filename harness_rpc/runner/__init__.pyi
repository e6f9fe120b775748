from .reports.formats import render as render
from .reports.report import ScoreReport as ScoreReport
from .reports.report import report as report
from .results.reading import read_results as read_results
from .runs import Incomplete as Incomplete
from .runs import run as run
