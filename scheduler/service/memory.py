"""Keeps a process that runs for months from growing, and from spending its time on garbage collection."""

import asyncio
import ctypes
import gc

ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000
TRIM_SECONDS = 10.0


def collect_less_often() -> None:
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)


async def keep_returning_free_memory() -> None:
    """Each TLS read takes 256 KB and keeps only its start. That leaves ever more holes, which glibc would keep."""
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # Only glibc has it.
    while trim:
        await asyncio.sleep(TRIM_SECONDS)
        trim(ctypes.c_size_t(0))
