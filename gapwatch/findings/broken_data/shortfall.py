"""The base of the kinds that find too few of something by a share. In JSON they are drops like any other."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence

from gapwatch.core.tally import Tallies
from gapwatch.findings.broken_data import wording
from gapwatch.findings.broken_data.base import BrokenData
from gapwatch.findings.case import Telling
from gapwatch.findings.finding import Finding
from gapwatch.findings.missing_events.words import shortfall
from gapwatch.findings.standing import Required, Result


class Shortfall(BrokenData):
    """Its figures are what came against what was due. What has always been absent cannot be audited."""

    tallies = ()

    @abstractmethod
    def name(self, finding: Finding) -> str:
        """What there are too few of, such as "view_item events"."""

    def public_code(self, finding: Finding) -> str:
        return "volume_drop"

    def audit(self, tallies: Tallies, required: Required) -> Iterable[Result]:
        return ()

    def events_lost(self, findings: Sequence[Finding]) -> int:
        return sum(max(round(one.expected - one.observed), 0) for one in findings if one.kind == self.code)

    def chart_title(self, finding: Finding) -> str:
        return self.name(finding)

    def label(self, finding: Finding) -> str:
        return f"{finding.subject.label} -{shortfall(finding)}"

    def headline(self, finding: Finding, telling: Telling) -> str:
        name, span = self.name(finding), telling.span(finding.started_at, finding.ended_at)
        return f"{name} down {shortfall(finding)} {span}" if finding.observed else f"no {name} {span}"

    def figures(self, finding: Finding, telling: Telling) -> str:
        counts = f"{finding.observed:,} {self.name(finding)} {wording.span(finding, telling)}"
        return f"{counts}; about {finding.expected:,.0f} expected."

    def brief_figures(self, finding: Finding) -> str:
        return f"{finding.observed:,} of about {finding.expected:,.0f} expected."
