"""Sharing a large loop among threads. Compiled code runs without the GIL."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import TypeVar

from derive.errors import InputError

T = TypeVar("T")

# In operations of the graph. Less than this is done before another thread would wake.
WORTH_A_THREAD = 4_000_000
_PIECES_EACH = 3  # A thread that wakes late then takes fewer.


@cache
def thread_count() -> int:
    """`DERIVE_THREADS`, or else the number of CPUs that this process may use."""
    setting = os.environ.get("DERIVE_THREADS")
    if not setting:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not setting.isdecimal() or int(setting) < 1:
        raise InputError(f"DERIVE_THREADS is `{setting}`. Set it to a number of threads, such as 1.")
    return int(setting)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(thread_count() - 1, 1), "derive")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_pieces(work: Callable[[int, int], T], count: int, cost_each: float, each: int = _PIECES_EACH) -> list[T]:
    """`work(begin, end)` for consecutive pieces of `range(count)`, with the results in order."""
    threads = min(thread_count(), count, 1 + int(count * cost_each / WORTH_A_THREAD))
    if threads <= 1:
        return [work(0, count)]
    number = min(threads * each, count)
    pieces = iter(list(pairwise(count * piece // number for piece in range(number + 1))))
    results: dict[int, T] = {}

    def drain() -> None:
        for begin, end in pieces:
            results[begin] = work(begin, end)

    helpers = [_pool().submit(drain) for _ in range(threads - 1)]
    try:
        drain()
    finally:  # Even on an interrupt, the arrays must outlive the code that writes to them.
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[begin] for begin in sorted(results)]
