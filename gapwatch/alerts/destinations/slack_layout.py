"""A message as Slack's blocks, within its limits, with everybody else's text kept as text."""

import textwrap
from html import escape
from typing import Any

from gapwatch.alerts.destinations.sender import Parcel
from gapwatch.alerts.message_parts import Line, one_line

SECTION_LIMIT = 3000
TEXT_LIMIT = 4000
MOST_SECTIONS = 20
# A short message has a blank line before each label.
AIRY_UP_TO_LINES = 12
# Escaping can make a text five times as long.
PIECE = SECTION_LIMIT // 5 - 10


def payload(parcel: Parcel) -> dict[str, Any]:
    """`text` is for notifications and screen readers, and is all that is sent if Slack refuses the blocks."""
    message = parcel.message
    mentions = "".join(f" {_mention(mention)}" for mention in parcel.mentions)
    headline = f"{message.tone.value} {_bold(message.headline)}{mentions}"
    gap = "\n" if len(message.lines) <= AIRY_UP_TO_LINES else ""
    parts = [part for line in message.lines for part in _parts(line, gap)]
    sections = [headline, *_packed(parts, SECTION_LIMIT)]
    blocks: list[dict[str, Any]] = [{"type": "section", "text": _mrkdwn(text)} for text in sections[:MOST_SECTIONS]]
    if message.footer:
        blocks.append({"type": "context", "elements": [_mrkdwn(_escaped(message.footer))]})
    first, *rest = str(message).splitlines()
    plain = [_escaped(first[:PIECE]) + mentions, *(piece for line in rest for piece in _pieces(line))]
    return {"text": _packed(plain, TEXT_LIMIT)[0], "blocks": blocks, "unfurl_links": False, "unfurl_media": False}


def _mrkdwn(text: str) -> dict[str, Any]:
    # Without `verbatim`, Slack turns @here and bare addresses in a name into mentions and links.
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def _escaped(text: str) -> str:
    return escape(one_line(text), quote=False)


def _bold(text: str) -> str:
    return f"*{_escaped(text[:PIECE]).replace('*', '∗')}*"


def _mention(target: str) -> str:
    if target in ("here", "channel"):
        return f"<!{target}>"
    return f"<!subteam^{target}>" if target.startswith("S") else f"<@{target}>"


def _pieces(text: str) -> list[str]:
    """Cut before escaping, so that no cut falls inside an entity."""
    whole = _escaped(text)
    if len(whole) <= SECTION_LIMIT // 2:
        return [whole]
    return [_escaped(piece) for piece in textwrap.wrap(text, PIECE, break_on_hyphens=False)]


def _parts(line: Line, gap: str) -> list[str]:
    first, *rest = _pieces(line.text)
    label = gap + _bold(f"{line.label[:200]}:") if line.label else ""
    if line.is_quote:
        return [label, *(f"> {piece}" for piece in (first, *rest))]
    return [f"{label} {first}".strip(" "), *rest]


def _packed(lines: list[str], limit: int) -> list[str]:
    texts: list[str] = []
    for line in filter(None, lines):
        if texts and len(texts[-1]) + len(line) < limit:
            texts[-1] += f"\n{line}"
        else:
            texts.append(line.lstrip())
    return texts
