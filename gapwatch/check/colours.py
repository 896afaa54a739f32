"""What each command prints, given its workflow's result. A command imports its view only when it runs.

Words, charts and pages that Slack or a report needs too are in `gapwatch.render`.
"""

from gapwatch.model.finding import Verdict


def verdict_style(verdict: Verdict) -> str:
    return {Verdict.HEALTHY: "green", Verdict.COLLECTION: "red"}.get(verdict, "yellow")
