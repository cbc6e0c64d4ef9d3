"""Timing contenders in turns, so that a machine whose speed drifts slows them all alike."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np
import torch
from tabulate import tabulate
from tqdm import tqdm

T = TypeVar("T")


@dataclass(frozen=True)
class Timing:
    """One row of the benchmark's table. The field names are also the keys in its JSON file.

    Attributes:
        work: what was timed.
        median_ms: the median time of a run, in milliseconds.
        p95_ms: the 95th percentile.
        speedup: the median over the runs of the baseline's time divided by this row's; None without a baseline.
    """

    work: str
    median_ms: float
    p95_ms: float
    speedup: float | None = None

    @classmethod
    def from_seconds(cls, work: str, seconds: np.ndarray, baseline: np.ndarray | None = None) -> Self:
        """Summarise the runs of one contender.

        Args:
            work: the row's title.
            seconds: (runs,) the time of each run.
            baseline: (runs,) the baseline's seconds on the same inputs, if there is a baseline.

        Returns:
            The row.
        """
        median_ms, p95_ms = np.percentile(1e3 * seconds, [50, 95]).tolist()
        speedup = None if baseline is None else float(np.median(baseline / seconds))
        return cls(work, median_ms, p95_ms, speedup)


def time_in_turns(
    contenders: Mapping[str, Callable[[T], object]], inputs: Sequence[T], warm_up: Sequence[T]
) -> dict[str, np.ndarray]:
    """Run every contender on the first input, then every contender on the second, and so on.

    Args:
        contenders: by name, a function of one input. Its time includes any work that it leaves running on the GPU.
        inputs: one for each timed run.
        warm_up: inputs that are run first, and whose times are dropped.

    Returns:
        By name, the contender's seconds on each of `inputs`.
    """
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    # With `disable=None`, the bar shows only on a terminal.
    for item in tqdm([*warm_up, *inputs], desc="Timing", leave=False, disable=None):
        for name, run in contenders.items():
            start = time.perf_counter()
            run(item)
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            seconds[name].append(time.perf_counter() - start)
    return {name: np.array(values[len(warm_up) :]) for name, values in seconds.items()}


def compare_with_first(seconds: Mapping[str, np.ndarray]) -> list[Timing]:
    """Summarise the contenders, with the first as the baseline of the others.

    Args:
        seconds: what `time_in_turns` returned.

    Returns:
        A row for each contender, in order. The first has no speedup.
    """
    baseline, *others = seconds
    timings = [Timing.from_seconds(baseline, seconds[baseline])]
    for name in others:
        timings.append(Timing.from_seconds(name, seconds[name], baseline=seconds[baseline]))
    return timings


def format_timings(timings: Sequence[Timing]) -> str:
    """Return `timings` as a Markdown table."""
    rows = [(timing.work, timing.median_ms, timing.p95_ms, timing.speedup) for timing in timings]
    headers = ("Work", "Median ms", "95th ms", "Times as fast")
    return tabulate(rows, headers=headers, tablefmt="pipe", floatfmt=("", ".1f", ".1f", ".2f"))
