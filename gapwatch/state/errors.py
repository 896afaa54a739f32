"""Why the state cannot be used."""

import sqlite3

from gapwatch.core.errors import GapwatchError


class StateError(GapwatchError):
    """The state itself has failed, so there is nowhere to record that it has."""


def is_damage(error: sqlite3.Error) -> bool:
    # The subclasses are about a statement or the disk, not about what the file holds.
    return type(error) is sqlite3.DatabaseError


def damaged(where: str, symptom: str) -> StateError:
    return StateError(
        f"The state in {where} is corrupt ({symptom}), and was left as it is.",
        "Restore it from a backup, or move it away to start with no incidents and no fill ledger.",
    )


def too_new(where: str) -> StateError:
    return StateError(
        f"The state in {where} was written by a newer gapwatch, and was left as it is.", "Upgrade gapwatch here."
    )


def unusable(where: str, reason: str) -> StateError:
    return StateError(
        f"Cannot use the state in {where}: {reason}.", "It must be a file in a writable folder, on a disk with room."
    )


def busy(where: str, seconds: int) -> StateError:
    return StateError(
        f"Another run has held the state in {where} for over {seconds} s.", "Try again when it has ended."
    )


def taken_over(where: str) -> StateError:
    return StateError(
        f"Another run took over the state in {where}, so this one stopped.", "The next run does the rest."
    )
