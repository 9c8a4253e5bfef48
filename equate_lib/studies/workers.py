"""Where a study's tasks run: on threads, in processes on all cores, or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from itertools import chain
from time import perf_counter
from typing import Any, TypeVar

from equate_lib._util.threads import single_threaded
from equate_lib.errors import InputError

T = TypeVar("T")

# Starting workers takes about a second, so they pay only for work of several.
_WORTH_WORKERS_SECONDS = 4.0
_TRIAL_SECONDS = 0.5
_MOST_THREADS = 4
_CONNECT_SECONDS = 10


def run_tasks(
    tasks: Iterator[Callable[[], T]],
    count: int,
    *,
    workers: int | None,
    cluster: Any,
    thread_safe: bool,
) -> Generator[T, None, None]:
    """The results of `count` tasks in order. Tasks are taken only a few ahead of the results."""
    if cluster is not None:
        with _client(cluster) as client:
            submit = partial(client.submit, _on_one_thread, pure=False)
            # Asked afresh each time, because a cluster may grow while the study runs.
            yield from _in_order(tasks, submit, lambda: 4 * sum(client.nthreads().values()))
        return
    if workers == 1:
        yield from (task() for task in tasks)
        return
    if workers is None:
        opening = _until_workers_pay(tasks, count)
        threads = min(os.cpu_count() or 1, _MOST_THREADS, count) if thread_safe else 1
        if threads > 1:
            with ThreadPoolExecutor(threads) as executor:
                yield from _in_order(opening, executor.submit, lambda: 2 * threads)
        else:
            yield from (task() for task in opening)
    if (first := next(tasks, None)) is not None:
        from joblib import Parallel, delayed

        parallel = Parallel(n_jobs=workers or -1, return_as="generator", max_nbytes=None)
        yield from parallel(delayed(_on_one_thread)(task) for task in chain([first], tasks))


def _until_workers_pay(tasks: Iterator[T], count: int) -> Iterator[T]:
    """The first tasks, up to where the pace so far shows that much work remains."""
    start = perf_counter()
    for taken, task in enumerate(tasks, start=1):
        yield task
        spent, left = perf_counter() - start, count - taken
        if spent > _TRIAL_SECONDS and left > 1 and spent * left / taken > _WORTH_WORKERS_SECONDS:
            return


def _in_order(
    tasks: Iterator[Callable[[], T]], submit: Callable[..., Any], ahead: Callable[[], int]
) -> Iterator[T]:
    waiting: deque[Any] = deque()
    try:
        for task in tasks:
            waiting.append(submit(task))
            if len(waiting) > ahead():
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


def _on_one_thread(task: Callable[[], T]) -> T:
    with single_threaded():
        return task()


def _client(cluster: Any) -> Any:
    """A context that gives a Dask client, and closes it only if it was opened here."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A cluster needs Dask: pip install 'equate-lib[dask]'.") from None
    if isinstance(cluster, Client):
        return nullcontext(cluster)
    if not (isinstance(cluster, str) and cluster) and not hasattr(cluster, "scheduler_address"):
        raise InputError(
            f"cluster={cluster!r} must be a Dask client or cluster, or a scheduler's address."
        )
    try:
        return Client(cluster, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach the Dask scheduler at {cluster}: {error}. Check that it is running."
        ) from error
