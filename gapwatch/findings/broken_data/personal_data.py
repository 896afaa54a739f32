"""Email addresses arrive in page addresses, titles, `user_id` or other parameters. The query masks them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gapwatch.core import terms
from gapwatch.core.tally import EVENTS, OTHER, PARAMETERS, Rows, Tallies, Tally
from gapwatch.core.text import joined
from gapwatch.detect.shares import Shares, ShareTest, losing, times
from gapwatch.findings.broken_data.base import BrokenData
from gapwatch.findings.broken_data.period import Period
from gapwatch.findings.broken_data.signal import Signal, Stretch
from gapwatch.findings.finding import Finding
from gapwatch.findings.observation import Observation
from gapwatch.findings.standing import About, Problem, Required, Result


def _page(address: str) -> str:
    """A page's host and path. The query string may hold anything, so it stays in the warehouse."""
    return f"IFNULL(REGEXP_REPLACE({address}, r'^https?://|[?#](?s:.*)', ''), '')"


def _leaks(field: str, suspected: str, text: str, page: str = "page") -> Tally:
    return Tally(f"emails_in_{field}", Rows.EVENTS, f"IF({suspected}, {terms.has_email(text)}, FALSE)", _page(page))


LEAKS = {
    "page_location": _leaks("page_location", "may_leak", "page"),
    "page_referrer": _leaks("page_referrer", "may_leak", "suspect_referrer", "suspect_referrer"),
    "page_title": _leaks("page_title", "may_leak", "suspect_title"),
    "user_id": _leaks("user_id", terms.may_have_email("user_id"), "user_id"),
}
# Its label is the parameter's key, a space, and the page.
ELSEWHERE = Tally(
    "emails_elsewhere", Rows.EVENTS, "other_leak IS NOT NULL", f"CONCAT(other_leak, ' ', {_page('page')})"
)
WITH_USER_ID = Tally("with_user_id", Rows.EVENTS, "user_id != ''")
# The cases are hours, since one visitor's address may be in dozens of events.
TEST = ShareTest(times(1.5, 0.01), (times(4, 0.25), losing(0.9)), needed=10, most_cases=1, back_evidence=14)
# A page that leaked on the period's first days has always done so, and must not hide a new one.
FIRST_DAYS, MOST_PAGES = 2, 3


class PersonalData(BrokenData):
    code = test = "personal_data"
    measures = ()
    daily_tallies = (*LEAKS.values(), ELSEWHERE)
    tallies = (*daily_tallies, WITH_USER_ID)

    def daily(self, period: Period, known: Sequence[Finding]) -> Iterator[Signal]:
        nothing = np.zeros(period.size)
        events = sum(period.tallied(EVENTS).values(), nothing)
        # A quiet hour is less of a sign that a leak has stopped.
        weights = np.minimum(events / max(events.mean(), 1), 1)
        early = slice(int(events.astype(bool).argmax()) + FIRST_DAYS * period.per_day)
        leaks = _by_field(period)
        for field in sorted({*leaks, *(one.field or "" for one in known)}):
            pages, own = leaks.get(field, {}), [one for one in known if one.field == field]
            told = {page for one in own if not one.new_normal for page in one.details["pages"]}
            old = [page for page, counts in pages.items() if counts[early].any() and page not in told | {OTHER}]
            old = next((one.details["old_pages"] for one in own if not one.ended_at), sorted(old))
            new = sum((counts for page, counts in pages.items() if page not in old), nothing)
            judged = Shares(np.minimum(new, 1), np.maximum(weights, np.minimum(new, 1)))
            yield Signal(About("emails", field=field), TEST, judged, Shares(new, events), details={"old_pages": old})

    def examine(self, stretch: Stretch, seen: Observation) -> dict[str, Any] | None:
        signal = stretch.signal
        pages = _by_field(stretch.period)[signal.about.field or ""]
        counts = Counter({page: own[stretch.steps].sum() for page, own in pages.items()})
        new = [
            page
            for page, count in counts.most_common()
            if count and page not in ("", OTHER, *signal.details["old_pages"])
        ]
        return {"pages": new[:MOST_PAGES], "more_pages": max(len(new) - MOST_PAGES, 0)}

    def facts(self, finding: Finding) -> str:
        more = finding.details["more_pages"]
        pages = [*finding.details["pages"], *[f"{more:,} more"] * bool(more)]
        return f"The {'page is' if len(pages) == 1 else 'pages are'} {joined(pages)}." if pages else ""

    def audit(self, tallies: Tallies, required: Required) -> Iterator[Result]:
        carrying = tallies.by_label(PARAMETERS) + Counter({"user_id": tallies.total(WITH_USER_ID)})
        for field, tally in LEAKS.items():
            yield self.result(About("emails", field=field), tallies.by_label(tally), carrying[field], (0, 0), tally)
        by_key: dict[str, Counter[str]] = {}
        for label, count in tallies.by_label(ELSEWHERE).items():
            key, _, page = label.partition(" ")
            by_key.setdefault(key, Counter())[page] += count
        for key, pages in sorted(by_key.items()):
            shown_by = ELSEWHERE.of("other_leak", [key])
            yield self.result(About("emails", field=key), pages, max(carrying[key], pages.total()), (0, 0), shown_by)

    def problem(self, about: About) -> Problem:
        is_user_id = about.field == "user_id"
        stop = (
            "Send an ID that names nobody" if is_user_id else "Take it out, and turn on Redact data in the data stream"
        )
        return Problem(
            title=f"email addresses in {about.field}",
            cases="events",
            state=f"had an email address in {about.field}",
            needs=f"events with a {about.field}",
            effect="Google's terms forbid personal data in GA4, and it may be a breach that has to be reported.",
            cause=(
                "Most likely the site uses the login name as its user ID."
                if is_user_id
                else "Most likely a form or a link in an email puts the address in the page's URL or title."
            ),
            fix=f"{stop}. Then ask GA4 to delete the data, and clean the BigQuery tables.",
            for_client="some visitors' email addresses reached Google Analytics, which does not allow that",
        )


def _by_field(period: Period) -> dict[str, dict[str, np.typing.NDArray[np.float64]]]:
    """For each field that has leaked, each page's count by hour."""
    leaks: dict[str, dict[str, np.typing.NDArray[np.float64]]] = {}
    for field, tally in LEAKS.items():
        for (_, page), counts in period.tallied(tally).items():
            leaks.setdefault(field, {})[page] = counts
    for (_, label), counts in period.tallied(ELSEWHERE).items():
        key, _, page = label.partition(" ")
        leaks.setdefault(key, {})[page] = counts
    return leaks
