"""The words for a case that a person has dismissed. They are the same for every kind, and claim no loss."""

from gapwatch.findings.case import Telling, days_in_words
from gapwatch.findings.kind import FollowUp, Words


def words(telling: Telling) -> Words:
    case = telling.case
    alert = f"the alert about {days_in_words(case.days) if case.days else telling.when(case.started_at)}"
    next_step = "Nothing."
    if case.has_new_normal:
        next_step = "Nothing. Until the old level is back, gapwatch alerts only on a change from the present one."
    return Words(
        kind_name="no fault",
        title="No fault",
        outcome=f"{alert} is dismissed, as there was no fault",
        data="None lost.",
        next_step=next_step,
        client_headline=f"{alert} is withdrawn",
        client_line=f"We have looked into {alert}, and found no fault. No data was lost.",
        summary=f"We have looked into {alert}, and found no fault.",
        beginning=None,
        cause="There was no fault.",
        fate=None,
        is_loss=False,
        is_mended=True,
        follow_up=FollowUp("Look into the alert", "", "Dismiss it", is_done=True),
    )
