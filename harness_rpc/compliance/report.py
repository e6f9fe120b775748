"""What the checks found."""

import textwrap
from dataclasses import dataclass
from typing import Literal, NamedTuple

CheckVerdict = Literal["passed", "failed", "not checked"]


class Finding(NamedTuple):
    """The result of one check."""

    check: str
    verdict: CheckVerdict
    message: str


@dataclass(frozen=True)
class Report:
    """The findings for one worker. It is truthy if no check failed; "not checked" is no failure."""

    subject: str
    findings: tuple[Finding, ...]

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.verdict == "failed"]

    @property
    def headline(self) -> str:
        verdicts = [finding.verdict for finding in self.findings]
        counts = (f"{verdicts.count(each)} {each}" for each in dict.fromkeys(verdicts))
        return f"{self.subject}: {', '.join(counts)}"

    def __bool__(self) -> bool:
        return not self.failures

    def __str__(self) -> str:
        lines = (f"{each.verdict}: {each.check}: {each.message}" for each in self.findings)
        return "\n".join([self.headline, textwrap.indent("\n".join(lines), "  ")])
