"""GA4's reports show almost nothing for a day that the export holds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gapwatch.core.text import counted, day_name
from gapwatch.core.verdict import Severity, Verdict
from gapwatch.detect.reported_days import ReportComparison, ReportedDay
from gapwatch.findings.case import Ending, Telling, days_in_words
from gapwatch.findings.finding import Finding
from gapwatch.findings.kind import FollowUp, Words
from gapwatch.findings.observation import Observation
from gapwatch.findings.whole_day import WholeDay, given_up, is_given_up

DAYS_JUDGED = 4
# Of the property's usual ratio of reports to the export.
EMPTY_BELOW = 0.25
SAFE = "Nothing is lost: the export holds the data. Reports usually catch up within hours."
WAIT = "Wait, and use the export for anything urgent. Do not change tags or backfill."


class ReportsEmpty(WholeDay):
    code = test = "reports_empty"
    group = "reports"
    verdict = Verdict.REPORTING

    def find(self, seen: Observation) -> Iterator[Finding]:
        if not (reports := seen.reports):
            return
        let_go = self.let_go(seen)
        for day in reports.days[-DAYS_JUDGED:]:
            if day.day not in let_go and _is_empty(day, reports, reports.usual_ratio):
                figures = {"expected": day.exported, "observed": day.reported}
                details = {"usual_ratio": round(reports.usual_ratio, 3)}
                yield self.of_day(day.day, seen, severity=Severity.WARNING, details=details, **figures)

    def follow(self, finding: Finding, seen: Observation) -> Finding:
        if not (seen.reports and seen.reports.days and finding.day):
            return finding
        day = next((day for day in seen.reports.days if day.day == finding.day), None)
        if day is None:
            return given_up(finding, seen) if finding.day < seen.reports.days[0].day else finding
        # By the ratio from before it, which a run of empty days would pull down.
        if _is_empty(day, seen.reports, finding.details.get("usual_ratio", seen.reports.usual_ratio)):
            return replace(finding, expected=day.exported, observed=day.reported)
        return replace(finding, ended_at=seen.at)

    def events_lost(self, findings: Sequence[Finding]) -> int:
        return 0

    def label(self, finding: Finding) -> str:
        return "reports empty"

    def headline(self, finding: Finding, telling: Telling) -> str:
        assert finding.day
        return f"GA4's reports {'were' if finding.ended_at else 'are'} nearly empty for {day_name(finding.day)}"

    def figures(self, finding: Finding, telling: Telling) -> str:
        assert finding.day
        events = counted(finding.observed, "event")
        return f"GA4's reports show {events} for {day_name(finding.day)}; the export holds {finding.expected:,.0f}."

    def words(self, telling: Telling) -> Words:
        case, days = telling.case, days_in_words(telling.case.days)
        has_caught_up = case.ending is Ending.RECOVERED and not any(map(is_given_up, case.own))
        if not case.resolved_at:
            outcome, data, step = "", SAFE, WAIT
            client_headline = f"analytics data has been delayed since {days_in_words(case.days[:1])}"
            client_line = (
                f"Google Analytics reports are running behind, from {days_in_words(case.days[:1])}. "
                "The data itself is safe, and reports usually catch up within hours."
            )
        elif has_caught_up:
            outcome = (
                f"recovered, GA4's reports for {days} have caught up ({case.duration(telling.now)} after the alert)"
            )
            data, step = "None lost: it was only late.", "No backfill is needed."
            client_headline = f"reports for {days} have caught up"
            client_line = f"The analytics data from {days} that was delayed is now in. Nothing was lost."
        else:
            is_accepted = case.ending is Ending.NEW_NORMAL
            outcome = (
                f"empty reports for {days} are now the new normal"
                if is_accepted
                else f"closed, with GA4's reports for {days} still low"
            )
            data, step = "None lost: the export holds the data.", "Use the export for those days."
            client_headline = outcome if is_accepted else f"reports for {days} are still low"
            client_line = f"Google Analytics' reports for {days} may stay low. The data itself is safe in the export."
        return Words(
            kind_name="reporting lag",
            title="Data delay: events",
            outcome=outcome,
            data=data,
            next_step=step,
            client_headline=client_headline,
            client_line=client_line,
            summary=f"GA4's reports for {days} {'were' if has_caught_up else 'are'} nearly empty.",
            beginning=None,
            cause="Google Analytics had collected the data, but its reports did not show it.",
            fate=None,
            is_loss=False,
            is_mended=has_caught_up,
            follow_up=FollowUp(
                "Use the export for anything urgent",
                "Do not backfill.",
                "Confirm that the reports have caught up",
                has_caught_up,
            ),
        )


def _is_empty(day: ReportedDay, reports: ReportComparison, usual_ratio: float) -> bool:
    return day.reported + reports.undated < EMPTY_BELOW * usual_ratio * day.exported
