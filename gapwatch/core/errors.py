"""Failures that a user can act on. Each names the cause and the fix, and never holds a secret."""


class GapwatchError(Exception):
    """Something could not be checked, written or delivered."""

    exit_code = 3
    # For programs, beside the sentence.
    code = "failed"

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(f"{cause}\n{fix}" if fix else cause)
        self.cause = cause
        self.fix = fix


class UsageError(GapwatchError):
    """Bad usage, config or input file. Nothing was done."""

    exit_code = 2
    code = "bad_usage"


class NotFoundError(GapwatchError):
    """A dataset or table does not exist, or has just been deleted."""

    code = "not_found"
