"""Settings of glibc's allocator that suit gapwatch. With any other C library they do nothing."""

import ctypes
import platform

# The numbers of the settings in malloc.h.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8
MEGABYTE = 2**20


def keep_for_reuse() -> None:
    """Keep what the detector frees. Taking each array from the system anew is a third of its time."""
    _set(M_MMAP_THRESHOLD, 8 * MEGABYTE)
    _set(M_TRIM_THRESHOLD, 32 * MEGABYTE)


def share_between_threads() -> None:
    """Let any thread use what another has freed. Keeping it apart adds a third to a fleet's memory."""
    _set(M_ARENA_MAX, 1)


def _set(setting: int, value: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(setting, value)
