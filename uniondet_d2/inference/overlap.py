"""Overlapping the stages of a stream without letting any run far ahead."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future


def results_in_order[T](futures: Iterable[Future[T]], ahead: int) -> Iterator[T]:
    """Results of lazily started work, of which at most `ahead` pieces are started beyond the one awaited.

    `Executor.map` would start everything at once, which takes memory without bound.
    """
    pending: deque[Future[T]] = deque()
    try:
        for future in futures:
            pending.append(future)
            while pending and (len(pending) > ahead or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
