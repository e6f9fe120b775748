"""Packages, the benches and experiments in them, and the Pythons that benches run in.

Each name loads on first use, so a serving process pays only for what it touches.
"""

from typing import TYPE_CHECKING

from harness_rpc.lazy_names import lazy_names

if TYPE_CHECKING:
    from harness_rpc.packages.bench import Bench as Bench
    from harness_rpc.packages.bench import find_bench as find_bench
    from harness_rpc.packages.catalog import list_items as list_items
    from harness_rpc.packages.credentials import redact as redact
    from harness_rpc.packages.environment import Interpreter as Interpreter
    from harness_rpc.packages.environment import prepare_environment as prepare_environment
    from harness_rpc.packages.experiment import Budget as Budget
    from harness_rpc.packages.experiment import Experiment as Experiment
    from harness_rpc.packages.experiment import find_experiment as find_experiment
    from harness_rpc.packages.experiment import load_experiment as load_experiment
    from harness_rpc.packages.hooks import Hooks as Hooks
    from harness_rpc.packages.hooks import load_hooks as load_hooks
    from harness_rpc.packages.importing import import_object as import_object
    from harness_rpc.packages.installer import install as install
    from harness_rpc.packages.installer import uninstall as uninstall
    from harness_rpc.packages.lookup import NotFound as NotFound
    from harness_rpc.packages.lookup import find_embodiment as find_embodiment
    from harness_rpc.packages.lookup import harness_home as harness_home
    from harness_rpc.packages.origins import provenance as provenance
    from harness_rpc.packages.package import Package as Package
    from harness_rpc.packages.provision import Preview as Preview
    from harness_rpc.packages.provision import ensure_bench as ensure_bench
    from harness_rpc.packages.provision import preview_bench as preview_bench
    from harness_rpc.packages.seeds import parse_seeds as parse_seeds
else:
    _NAMES = {
        "bench": "Bench find_bench",
        "catalog": "list_items",
        "credentials": "redact",
        "environment": "Interpreter prepare_environment",
        "experiment": "Budget Experiment find_experiment load_experiment",
        "hooks": "Hooks load_hooks",
        "importing": "import_object",
        "installer": "install uninstall",
        "lookup": "NotFound find_embodiment harness_home",
        "origins": "provenance",
        "package": "Package",
        "provision": "Preview ensure_bench preview_bench",
        "seeds": "parse_seeds",
    }
    __getattr__, __dir__, __all__ = lazy_names(__name__, _NAMES)
