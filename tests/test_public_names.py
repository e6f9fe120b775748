import importlib
import subprocess
import sys

import pytest

import harness_rpc


@pytest.mark.parametrize("package", ["", ".packages", ".records", ".replay"])
def test_every_listed_name_loads(package):
    module = importlib.import_module(f"harness_rpc{package}")
    assert module.__all__
    for name in module.__all__:
        assert getattr(module, name).__name__.rpartition(".")[2] == name


def test_every_error_is_a_name_of_the_top_package():
    errors = {error.__name__ for error in vars(harness_rpc.errors).values() if _is_error(error)}
    assert errors <= set(harness_rpc.__all__)


def test_importing_the_top_package_imports_none_of_its_modules():
    code = "import sys, harness_rpc; print([m for m in sys.modules if 'harness_rpc.' in m])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def _is_error(value):
    return isinstance(value, type) and issubclass(value, harness_rpc.HarnessError)
