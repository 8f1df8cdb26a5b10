"""Work on several cores. Arrow and NumPy let go of the interpreter, so threads are enough."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

MOST_SIDE_BY_SIDE = 200_000
"""Above this many patients, the analyses take turns, so that their memory does not add up."""
_THREADS = min(os.cpu_count() or 1, 8)
_CACHED_ROWS = 2**16


def in_threads(function: Callable[[ItemT], ResultT], items: Iterable[ItemT]) -> Iterator[ResultT]:
    """Like `map`. It draws only a few items ahead, so that a stream is never held whole."""
    rest = iter(items)
    if len(first := list(islice(rest, 2))) < 2:  # starting a thread would cost more than a small file does
        yield from map(function, first)
        return
    rest = chain((first.pop(0) for _ in range(2)), rest)
    with ThreadPoolExecutor(_THREADS) as pool:
        running: deque[Future[ResultT]] = deque()
        for item in rest:
            running.append(pool.submit(function, item))
            if len(running) > _THREADS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def side_by_side(
    function: Callable[[ItemT], ResultT], items: Iterable[ItemT], patients: int
) -> list[ResultT]:
    """Does each analysis's part of some work: on threads, or in turn where the cohort is very large."""
    context = copy_context()  # which names any Dask cluster
    apply = in_threads if patients <= MOST_SIDE_BY_SIDE else map
    return list(apply(lambda item: context.copy().run(function, item), items))


def rowwise(function: Callable[..., Any], *columns: NDArray[Any]) -> NDArray[Any]:
    """The same as `function(*columns)`, where each row's result depends on that row alone.

    It runs on pieces that fit in the processor's cache, so its temporary arrays cost no memory.
    """
    size = len(columns[0])
    if size <= _CACHED_ROWS:
        return np.asarray(function(*columns))
    result = np.empty(size, function(*(column[:1] for column in columns)).dtype)

    def fill(firsts: NDArray[Any]) -> None:
        for first in firsts.tolist():
            part = slice(first, first + _CACHED_ROWS)
            result[part] = function(*(column[part] for column in columns))

    list(in_threads(fill, np.array_split(np.arange(0, size, _CACHED_ROWS), _THREADS)))
    return result
