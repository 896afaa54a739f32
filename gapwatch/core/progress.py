"""How slow work tells the terminal where it is."""

from collections.abc import Callable

# What is being done, how much is done, and how much there is, if that is known.
Progress = Callable[[str, int, int | None], None]


def unreported(step: str, done: int, total: int | None) -> None:
    """A Progress that does nothing, for callers with nobody to tell."""
