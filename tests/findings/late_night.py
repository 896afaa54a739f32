"""A made-up kind of finding, to show that one module is enough: products are viewed between 02:00 and 05:00."""

from dataclasses import replace
from datetime import datetime, time

from gapwatch.core.measure import Grain, Measure
from gapwatch.core.subject import Subject
from gapwatch.core.time import HOUR, floor
from gapwatch.core.verdict import Severity, Verdict
from gapwatch.findings.kind import FindingKind, FollowUp, Judgement, Words


class LateNight(FindingKind):
    code = test = group = "late_night"
    verdict = Verdict.COLLECTION
    measures = (Measure("views", "COUNTIF(event_name = 'view_item')", Grain.BUCKET),)
    is_in_stream = False

    def public_code(self, finding):
        return self.code

    def find(self, seen):
        local = seen.until.astimezone(seen.stream.zone)
        if 2 <= local.hour < 5:
            start = datetime.combine(local.date(), time(2), seen.stream.zone)
            values = {"started_at": start, "expected": 0, "observed": 0, "subject": Subject("view_item")}
            yield self.follow(self.finding(severity=Severity.WARNING, **values), seen)

    def follow(self, finding, seen):
        views, end = seen.measured["views"], finding.started_at + 3 * HOUR
        observed = views.counts[views.index_of(finding.started_at) : views.index_of(min(seen.until, end))].sum()
        return replace(finding, observed=int(observed), ended_at=end if seen.until >= end else None)

    def next_change(self, followed, seen):
        return floor(seen.until, HOUR) + HOUR

    def judge(self, findings, seen):
        return Judgement(self.verdict)

    def explanation(self, finding, told, seen):
        return None

    def events_lost(self, findings):
        return 0

    def settle(self, before, case, seen):
        return case

    def chart(self, finding, seen, window):
        return None

    def label(self, finding):
        return "owls"

    def headline(self, finding, telling):
        return f"night owls {telling.span(finding.started_at, finding.ended_at)}"

    def figures(self, finding, telling):
        return f"{finding.observed} products viewed."

    def brief_figures(self, finding):
        return f"{finding.observed} views."

    def words(self, telling):
        return Words(
            kind_name="night browsing",
            title="Night browsing",
            outcome="the owls have gone to bed",
            data="All there.",
            next_step="Let them be.",
            client_headline="visitors are up late",
            client_line="Some visitors are up late.",
            summary="Visitors browsed at night.",
            beginning="The first owl came.",
            cause="They could not sleep.",
            fate=None,
            is_loss=False,
            is_mended=True,
            follow_up=FollowUp("Wait for the morning", "", "Count the owls", is_done=False),
        )
