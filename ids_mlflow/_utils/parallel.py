"""Work on large arrays and streams a block at a time, on the cores at hand."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import chain, islice
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from ids_mlflow._utils.guest import Shared, environment, while_visiting

T = TypeVar("T")
R = TypeVar("R")

# OpenMP's threads wait by spinning, which makes XGBoost many times slower once a core is busy.
while_visiting(environment, GOMP_SPINCOUNT=1000)


@cache
def cores() -> int:
    """The cores that this process may use; a sweep's workers each get their share."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    return int(share) if share.isdigit() and int(share) else cpu_count()


def blocks(rows: int, width: int, cells: int = 1 << 20) -> Iterator[slice]:
    """Slices over `rows` rows that each hold about so many cells."""
    step = max(1, cells // max(width, 1))
    return (slice(start, start + step) for start in range(0, rows, step))


def ordered_map(
    work: Callable[[T], R], items: Iterable[T], threads: int = 1
) -> Generator[R, None, None]:
    """Like `map`, on threads. Unlike `Executor.map` it holds only a few items at a time."""
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2:  # not worth a thread
        yield from map(work, first)
        return
    # The threads are the parallelism; a matrix product in each must not start more.
    with _one_blas_thread, ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[R]] = deque()
        for item in chain(first, items):
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@cache
def _blas() -> ThreadpoolController:
    """Found once: the search goes through every loaded library, which takes milliseconds."""
    return ThreadpoolController().select(user_api="blas")


_one_blas_thread: Shared = Shared(lambda: _blas().limit(limits=1))
