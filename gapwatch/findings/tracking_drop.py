"""GA4 has a smaller share of the shop's orders than it used to: of all of them, or of a group such as Klarna's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime

from gapwatch.core.series import Trace
from gapwatch.core.text import counted, day_name
from gapwatch.core.time import DAY, Window, midnight
from gapwatch.core.verdict import Severity, Verdict
from gapwatch.detect.order_causes import Group, phrase
from gapwatch.detect.tracking import TrackedDay, TrackingFall, count_of, general_fall, is_back, new_cause
from gapwatch.findings.case import Case, Ending, Telling
from gapwatch.findings.finding import Finding
from gapwatch.findings.kind import C, FindingKind, Judgement, Words
from gapwatch.findings.missing_events.facts import PURCHASES
from gapwatch.findings.observation import Observation

ADVICE = {
    "payment_method": "Place a test order that way, and see whether the buyer is sent back to the thank-you page.",
    "channel": "Place a test order through that channel, and see whether its checkout still runs the tag.",
    "country": "Check the consent banner and the checkout as buyers there see them.",
    "currency": "Place a test order in that currency, and see whether its checkout still runs the tag.",
    None: "Check the latest change to the checkout, its tag or the consent banner.",
}


class TrackingDrop(FindingKind):
    """It is judged only at the check that has just matched a day's orders. Its figures are orders."""

    code = test = "tracking_drop"
    group = "tracking"
    verdict = Verdict.COLLECTION
    is_in_stream = False
    measures = ()

    def public_code(self, finding: Finding) -> str:
        return self.code

    def find(self, seen: Observation) -> Iterator[Finding]:
        going_on = [self.follow(one, seen) for one in seen.going_on if one.kind == self.code]
        known = [*going_on, *(one for one in seen.earlier if one.kind == self.code)]
        for newest in seen.newly_tracked:
            days = [day for day in seen.tracked_days if day.day <= newest]
            while fall := _next_fall(days, known, seen):
                known.append(found := self.follow(self._finding_of(fall, seen), seen))
                yield found

    def _finding_of(self, fall: TrackingFall, seen: Observation) -> Finding:
        start = midnight(fall.since, seen.stream.zone)
        return self.finding(
            subject=PURCHASES,
            key="=".join(fall.group or ("all",)),
            severity=Severity.WARNING,
            started_at=start,
            counted_until=start,
            expected=0,
            observed=0,
            details={"group": fall.group and list(fall.group), "usual_rate": round(fall.usual_rate, 3), "orders": 0},
        )

    def follow(self, finding: Finding, seen: Observation) -> Finding:
        zone, group, usual = seen.stream.zone, _group_of(finding), finding.details["usual_rate"]
        # A group that has been named by itself no longer counts against the whole.
        named = [] if group else _groups_of([one for one in seen.going_on if one.kind == self.code])
        days = [day for day in seen.tracked_days if midnight(day.day, zone) >= finding.started_at]
        for index, day in enumerate(days):
            whole = Window.of_day(day.day, zone)
            if whole.end <= (finding.counted_until or finding.started_at):
                continue
            finding = replace(_with_orders(finding, [day], named, 1), counted_until=whole.end)
            for start in range(1, index + 1):
                before = _with_orders(finding, days[start : index + 1], named, -1)
                fallen = before.observed / max(before.details["orders"], 1)
                since = count_of(days[start : index + 1], group, named)
                if is_back(since, usual, fallen):
                    end = midnight(days[start].day, zone)
                    return replace(before, ended_at=end, counted_until=end)
        return finding

    def next_change(self, followed: Sequence[Finding], seen: Observation) -> datetime | None:
        return None

    def judge(self, findings: Sequence[Finding], seen: Observation) -> Judgement:
        return Judgement(self.verdict)

    def explanation(self, finding: Finding, told: Sequence[Finding], seen: Observation) -> Finding | None:
        """The orders placed during other incidents are set apart when they are matched."""
        return None

    def events_lost(self, findings: Sequence[Finding]) -> int:
        """Groups may overlap, so only the largest loss counts."""
        return max(round(max(one.expected - one.observed, 0)) for one in findings)

    def settle(self, before: Case, case: C, seen: Observation) -> C:
        return case

    def chart(self, finding: Finding, seen: Observation, window: Window) -> Trace | None:
        return None

    def label(self, finding: Finding) -> str:
        group = _group_of(finding)
        return f"{group[1]} orders missed" if group else "orders missed"

    def headline(self, finding: Finding, telling: Telling) -> str:
        return f"GA4 {'missed' if finding.ended_at else 'is missing'} {_orders(finding)} {_span(finding, telling)}"

    def figures(self, finding: Finding, telling: Telling) -> str:
        orders, group = finding.details.get("orders", 0), _group_of(finding)
        which = counted(orders, "order") + (f" {phrase(*group)}" if group else "")
        return (
            f"The tag sent {finding.observed:,} of the {which} ({finding.observed / max(orders, 1):.0%}); "
            f"it usually sends {finding.details.get('usual_rate', 1):.0%}."
        )

    def brief_figures(self, finding: Finding) -> str:
        return f"{finding.observed:,} of {counted(finding.details.get('orders', 0), 'order')} tracked."

    def words(self, telling: Telling) -> Words:
        case, first = telling.case, telling.case.current[0]
        group, span = _group_of(first), _span(first, telling)
        what = f"the purchases of some orders{f' {phrase(*group)}' if group else ''}"
        is_mended = case.ending is Ending.RECOVERED
        purposes = {"reconcile": "list", "recover": "restore"}
        left = [
            f"{telling.command(name)} to {verb} them" for name, verb in purposes.items() if name not in telling.done
        ]
        recover = f"Run {', and '.join(left)}." if left else "Nothing: they have been listed and restored."
        if not case.resolved_at:
            outcome, step = "", f"{ADVICE[group[0] if group else None]} {recover}"
            client_headline = f"some purchases have been missing from analytics {span}"
            client_line = f"Google Analytics has lacked {what} {span}. The shop's own records have them."
        elif is_mended:
            outcome, step = f"recovered, GA4 has its usual share of orders again. It missed some {span}", recover
            client_headline = "purchases are being recorded as usual again"
            client_line = f"Google Analytics lacks {what} {span}. Later orders are recorded as usual."
        else:
            outcome, step = "the lower tracking rate is now the new normal", recover
            client_headline = "analytics now records a smaller share of purchases"
            client_line = f"Google Analytics lacks {what} {span}, and is expected to go on missing some."
        return Words(
            kind_name="collection failure",
            title="Data gap: some purchases",
            outcome=outcome,
            data="GA4 does not have those purchases. The shop has the orders.",
            next_step=step,
            client_headline=client_headline,
            client_line=client_line,
            summary=f"Google Analytics did not record {what} {span}.",
            beginning="The tag began to miss more orders than usual.",
            cause="The shop took the orders, but their purchases did not reach Google Analytics.",
            fate="lost",
            is_loss=True,
            is_mended=is_mended,
            follow_up=None,
        )


def _next_fall(days: Sequence[TrackedDay], known: Sequence[Finding], seen: Observation) -> TrackingFall | None:
    """A fall that none of the known findings accounts for."""
    zone = seen.stream.zone

    def day_of(moment: datetime) -> date:
        return moment.astimezone(zone).date()

    def is_standing(one: Finding) -> bool:
        """Going on at the last of the days, or accepted so lately that the earlier days still show the old rate."""
        return not one.ended_at or day_of(one.ended_at) > (days[0].day if one.new_normal else days[-1].day)

    standing = [one for one in known if is_standing(one)]
    set_aside = _groups_of(standing)
    ends = [day_of(one.ended_at) for one in known if one.ended_at and not is_standing(one)]
    earliest = max(ends, default=date.min)
    if cause := new_cause(days, earliest, set_aside):
        return cause
    if any(not _group_of(one) and not one.new_normal for one in standing):
        return None
    accepted = [one for one in seen.earlier if one.new_normal and one.subject.event in (None, PURCHASES.event)]
    usual_from = max((day_of(one.started_at) for one in accepted if not _group_of(one)), default=date.min)
    return general_fall([day for day in days if day.day >= usual_from], earliest, set_aside)


def _with_orders(finding: Finding, days: Sequence[TrackedDay], named: Sequence[Group], sign: int) -> Finding:
    """The finding with the days' orders added to its figures, or taken out."""
    count = count_of(days, _group_of(finding), named)
    orders, observed = finding.details["orders"] + sign * count.orders, finding.observed + sign * count.tracked
    expected = round(orders * finding.details["usual_rate"], 1)
    details = finding.details | {"orders": orders}
    return replace(finding, observed=observed, expected=expected, share=observed / max(expected, 1), details=details)


def _group_of(finding: Finding) -> Group | None:
    group = finding.details.get("group") if finding.kind == TrackingDrop.code else None
    return (group[0], group[1]) if group else None


def _groups_of(findings: Sequence[Finding]) -> list[Group]:
    return list(filter(None, map(_group_of, findings)))


def _orders(finding: Finding) -> str:
    group = _group_of(finding)
    return f"orders {phrase(*group)}" if group else "more orders than usual"


def _span(finding: Finding, telling: Telling) -> str:
    """Whole days, since orders are matched a day at a time."""
    first = finding.started_at.astimezone(telling.case.tzinfo).date()
    if not finding.ended_at or finding.new_normal:
        return f"since {day_name(first)}"
    last = finding.ended_at.astimezone(telling.case.tzinfo).date() - DAY
    return f"on {day_name(first)}" if last <= first else f"from {day_name(first)} to {day_name(last)}"
