"""Timing contenders in turns, so that a drifting machine slows them all alike."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from tabulate import tabulate
from tqdm import tqdm


@dataclass(frozen=True)
class Timing:
    work: str
    median_ms: float
    p95_ms: float
    speedup: float | None = None
    """The median over the runs of the baseline's time divided by this one's."""

    @classmethod
    def of(cls, work: str, seconds: np.ndarray, baseline: np.ndarray | None = None) -> "Timing":
        median, slow = np.percentile(1e3 * seconds, [50, 95]).tolist()
        return cls(work, median, slow, None if baseline is None else float(np.median(baseline / seconds)))


def time_in_turns[T](
    contenders: Mapping[str, Callable[[T], object]], inputs: Sequence[T], warm_up: Sequence[T]
) -> dict[str, np.ndarray]:
    """Each contender's seconds on each input."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for item in tqdm([*warm_up, *inputs], "Timing", leave=False, disable=None):
        for name, run in contenders.items():
            start = time.perf_counter()
            run(item)
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            seconds[name].append(time.perf_counter() - start)
    return {name: np.array(values[len(warm_up) :]) for name, values in seconds.items()}


def against_first(seconds: Mapping[str, np.ndarray]) -> list[Timing]:
    baseline = next(iter(seconds.values()))
    return [Timing.of(name, values, None if values is baseline else baseline) for name, values in seconds.items()]


def format_timings(timings: Sequence[Timing]) -> str:
    rows = [(row.work, row.median_ms, row.p95_ms, row.speedup) for row in timings]
    return tabulate(rows, ("Work", "Median ms", "95th ms", "Times as fast"), "pipe", ("", ".1f", ".1f", ".2f"))
