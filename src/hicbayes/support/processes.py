"""Work on several cores."""

import collections
import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any

from threadpoolctl import threadpool_limits

_inherited: list[Callable[[int], Any]] = []  # the work of `in_forks`


def in_processes[Task, Result](
    work: Callable[[Task], Result], tasks: Iterable[Task], processes: int
) -> Iterator[Result]:
    """In order. Only a few tasks wait at a time, so that results never pile up."""
    if processes == 1:
        yield from map(work, tasks)
        return
    pending: collections.deque[Future[Result]] = collections.deque()
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _end_with_parent) as pool:
        for task in tasks:
            pending.append(pool.submit(work, task))
            if len(pending) >= 2 * processes:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def in_forks[Task, Result](work: Callable[[Task], Result], tasks: Sequence[Task], processes: int) -> list[Result]:
    """In order. The workers inherit what this process has imported and computed, so only the results are pickled.

    No fork can use JAX or zarr, whose threads it lacks. Only Linux forks safely, so other systems use one process.
    """
    if processes == 1 or sys.platform != "linux":
        return list(map(work, tasks))
    _inherited[:] = [lambda number: work(tasks[number])]
    with (
        threadpool_limits(1),
        ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _end_with_parent) as pool,
    ):
        return list(pool.map(_inherited_task, range(len(tasks))))


def _inherited_task(number: int) -> Any:
    return _inherited[0](number)


def _end_with_parent() -> None:
    """A worker of a killed command would otherwise wait for its next task for ever."""

    def wait(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=wait, args=(multiprocessing.parent_process(),), daemon=True).start()
