"""Running the stages of a stream at the same time, without letting any of them get far ahead."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def results_in_order(futures: Iterable[Future[T]], ahead: int) -> Iterator[T]:
    """Collect the results of background tasks in order, while only a few tasks are under way.

    `Executor.map` would submit every task at once, which takes memory without bound on a long stream.

    Args:
        futures: a lazy iterable, such as a generator, that submits a task each time it is advanced.
        ahead: the most tasks that are submitted beyond the one whose result is awaited.

    Yields:
        The result of each task. A task's exception is raised in its turn. If the caller stops early, the tasks
        that have not begun are cancelled.
    """
    pending: deque[Future[T]] = deque()
    try:
        for future in futures:
            pending.append(future)
            # Wait only when too many tasks are under way, but pass on at once whatever is ready.
            while pending and (len(pending) > ahead or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
