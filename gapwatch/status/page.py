"""The review as one page."""

import base64
import hashlib
from importlib.resources import files

from markupsafe import Markup

from gapwatch.audit import wording as audit_wording
from gapwatch.core.pages import render_page
from gapwatch.status import wording
from gapwatch.status.chart import HEIGHT, chart_of
from gapwatch.status.review import Rank, Review


def page(review: Review) -> str:
    script = files("gapwatch.status").joinpath("templates/status.js").read_text(encoding="utf-8")
    return render_page(
        "gapwatch.status",
        "status",
        review=review,
        words=wording,
        audit_words=audit_wording,
        chart_of=chart_of,
        height=HEIGHT,
        Rank=Rank,
        script=Markup(script),
        # The page's security policy lets this script run, and no other.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
