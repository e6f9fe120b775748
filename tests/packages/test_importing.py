import re
import sys

import pytest

from harness_rpc.errors import ConfigError, MissingDependency
from harness_rpc.packages import import_object
from tests.packages.samples import write


@pytest.mark.parametrize(
    ("reference", "code", "says"),
    [
        ("mod.create", "", 'must look like "module:name"'),
        ("mod:", "", 'must look like "module:name"'),
        ("absent:create", "", "there is no module 'absent'"),
        ("mod:creat", "def create(): ...", "has no 'creat'; did you mean 'create'"),
        ("mod:create", "create = 3", "is a int, not a function"),
        ("mod:create", "import absent", "No module named 'absent'"),
        ("mod:create", "def create(:", "SyntaxError"),
        ("mod:create", "\nraise ValueError('a\\nb')", "ValueError: a b ({folder}/mod.py, line 2)"),
        ("mod:create", "import json\njson.loads('')", "({folder}/mod.py, line 2)"),
        ("mod:create", "raise SystemExit(3)", "SystemExit: 3"),
    ],
)
def test_each_failure_is_one_line_that_names_its_cause(tmp_path, reference, code, says):
    with pytest.raises(ConfigError, match=re.escape(says.format(folder=tmp_path))) as caught:
        import_object(reference, write(tmp_path, {"mod.py": code}))
    assert "\n" not in str(caught.value)


def test_a_bench_that_lacks_a_library_is_told_of_its_requirements(tmp_path):
    write(tmp_path, {"mod.py": "import absent", "benches/a/bench.toml": ""})
    with pytest.raises(ConfigError, match=r"\[environment\] requirements"):
        import_object("mod:create", tmp_path)


def test_a_missing_extra_keeps_its_own_error(tmp_path):
    code = "from harness_rpc.errors import *\nraise MissingDependency('pip install x')"
    with pytest.raises(MissingDependency, match=r"^pip install x$"):
        import_object("mod:create", write(tmp_path, {"mod.py": code}))


def test_two_packages_with_one_module_name_each_get_their_own(tmp_path):
    for name in "aba":
        folder = write(tmp_path / name, {"mod.py": f"class C:\n def f(): return {name!r}"})
        assert import_object("mod:C.f", folder)() == name
    assert import_object("mod:C", folder) is import_object("mod:C", folder)


def test_a_file_named_like_a_standard_module_does_not_replace_it(tmp_path):
    with pytest.raises(ConfigError, match="rename it"):
        import_object("re:create", write(tmp_path, {"re.py": "def create(): ..."}))
    assert sys.modules["re"] is re
