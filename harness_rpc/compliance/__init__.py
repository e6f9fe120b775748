"""Tells an author what is wrong with a worker: `harness check`, or `assert_compliant` in a test."""

from harness_rpc.compliance.report import Finding, Report
from harness_rpc.compliance.suite import assert_compliant, check

__all__ = ["Finding", "Report", "assert_compliant", "check"]
