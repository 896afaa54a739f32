"""The shape of a message, which each destination lays out in its own way, and lists that fit in one."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from gapwatch.core.text import joined, printable

MOST_NAMES_IN_HEADLINE = 3
# Characters for the list in a message about several properties.
LIST_BUDGET = 9000


class Tone(Enum):
    CRITICAL = "🔴"
    WARNING = "🟠"
    GOOD = "✅"
    NEUTRAL = "🔵"


@dataclass(frozen=True)
class Line:
    text: str
    label: str = ""
    is_quote: bool = False


@dataclass(frozen=True)
class Message:
    tone: Tone
    headline: str
    lines: tuple[Line, ...]
    footer: str = ""

    def __str__(self) -> str:
        """As plain text."""
        lines = [f"{line.label}: {line.text}" if line.label else line.text for line in self.lines]
        return "\n".join(one_line(text) for text in (f"{self.tone.value} {self.headline}", *lines, self.footer) if text)


def one_line(text: str) -> str:
    """So that a name with a line break in it cannot pass for a line of ours."""
    return printable(" ".join(text.split()))


def some_of(names: Sequence[str]) -> str:
    *others, last = dict.fromkeys(names)
    if len(others) >= MOST_NAMES_IN_HEADLINE:
        return f"{others[0]}, {others[1]} and {len(others) - 1} more"
    return joined([*others, last])


def listed(entries: Sequence[tuple[str, str, str]]) -> tuple[Line, ...]:
    """Names with a summary and details, in the fullest form that fits. Names with the same words share a line."""
    for texts in (
        [f"{summary.rstrip('.')}. {detail}".strip() for _, summary, detail in entries],
        [f"{summary.rstrip('.')}." for _, summary, _ in entries],
        [""] * len(entries),
    ):
        names_by_text: dict[str, dict[str, None]] = {}
        for (name, _, _), text in zip(entries, texts, strict=True):
            names_by_text.setdefault(text, {})[name] = None
        if sum(len(text) + len(", ".join(names)) for text, names in names_by_text.items()) <= LIST_BUDGET:
            return tuple(_line(list(names), text) for text, names in names_by_text.items())
    names = list(names_by_text[""])
    shown = LIST_BUDGET * len(names) // len(", ".join(names))
    return (Line(f"{', '.join(names[:shown])} and {len(names) - shown} more."),)


def _line(names: list[str], text: str) -> Line:
    return Line(text, names[0]) if len(names) == 1 else Line(f"{', '.join(names)}: {text}".removesuffix(": "))
