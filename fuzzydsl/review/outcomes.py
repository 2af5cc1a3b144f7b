"""What came of one `expect` or `require` line."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from fuzzydsl.syntax import tree
from fuzzydsl.syntax.formatter import one_line

type Status = Literal["passed", "failed", "skipped"]


class Cause(NamedTuple):
    """A rule behind a result, with its firing strength or its share of the firing."""

    rule: str
    firing: float


class Finding(NamedTuple):
    """One thing that came out, and the rules behind it."""

    text: str
    causes: tuple[Cause, ...] = ()


@dataclass(frozen=True)
class Outcome:
    check: tree.Expect | tree.Require
    status: Status
    findings: tuple[Finding, ...] = ()
    # For a score: the number of labelled rows on which no rule fires.
    no_rule_fired: int = 0

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def line(self) -> str:
        return one_line(self.check)

    def report(self) -> str:
        lines = [f"{self.status}: {self.line}"]
        for finding in self.findings:
            lines.append(f"  {finding.text}")
            lines += [f"    {cause.firing:<9.3g} {cause.rule}" for cause in finding.causes]
        return "\n".join(lines)

    def as_dict(self) -> dict[str, Any]:
        findings = [
            {"text": finding.text, "rules": [cause._asdict() for cause in finding.causes]} for finding in self.findings
        ]
        return {"check": self.line, "status": self.status, "findings": findings, "no_rule_fired": self.no_rule_fired}
