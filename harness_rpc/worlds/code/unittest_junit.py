"""`python -m unittest`, which also writes JUnit XML to the pipe beside this file.

It runs in the tests' own Python, which may be as old as 3.5 and lacks this package.
"""

import os
import sys
import unittest
from typing import Any
from xml.etree import ElementTree

_FAILED_IMPORT = "unittest.loader._FailedTest."
_suite = ElementTree.Element("testsuite")


def _add(test: Any, tag: str = "") -> None:
    name, message = getattr(test, "test_case", test).id(), ""  # a subtest counts for its test
    if name.startswith(_FAILED_IMPORT):
        name, message = name[len(_FAILED_IMPORT) :], "collection failure"
    elif not isinstance(test, unittest.TestCase):  # as "setUpClass (module.Class)"
        name, message = name.partition("(")[2].rstrip(")"), "collection failure"
    case = ElementTree.SubElement(_suite, "testcase", name=name)
    if tag:
        ElementTree.SubElement(case, tag, message=message)


class _Result(unittest.TextTestResult):
    def addSuccess(self, test: unittest.TestCase) -> None:
        super().addSuccess(test)
        _add(test)

    def stopTestRun(self) -> None:
        super().stopTestRun()
        for test, _ in self.errors + self.failures:
            _add(test, "failure")
        for test, _ in self.skipped + self.expectedFailures:
            _add(test, "skipped")
        for test in self.unexpectedSuccesses:
            _add(test, "failure")


class _Runner(unittest.TextTestRunner):
    resultclass: Any = _Result


if __name__ == "__main__":
    report = os.path.join(os.path.dirname(__file__), "$PYTEST_CURRENT_TEST")  # noqa: PTH118, PTH120
    sys.path[0], sys.argv[0] = os.getcwd(), "python -m unittest"  # noqa: PTH109
    result = unittest.main(module=None, testRunner=_Runner, exit=False).result
    with open(report, "wb") as file:  # noqa: PTH123
        file.write(ElementTree.tostring(_suite))
    sys.exit(not (result.wasSuccessful() and result.testsRun))
