"""Work on several cores."""

import collections
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor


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


def _end_with_parent() -> None:
    """A worker of a killed command would otherwise wait for its next task for ever."""

    def wait(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=wait, args=(multiprocessing.parent_process(),), daemon=True).start()
