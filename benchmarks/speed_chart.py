"""Draw the README's chart of speed from what `uniondet benchmark --json` wrote.

python benchmarks/speed_chart.py IN.json OUT.png
"""

import argparse
import json
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from uniondet_d2.outputs import atomic_path, check_outputs

_OUR_COLOR = "#1f77b4"
_BASELINE_COLOR = "#b0b0b0"
# The chart's size in inches. Its height is that of the bars plus that of the axis below them.
_WIDTH = 8
_HEIGHT_PER_BAR = 0.4
_AXIS_HEIGHT = 1
_DOTS_PER_INCH = 110


def draw_chart(benchmark: dict[str, Any]) -> Figure:
    """Draw a bar for each stock baseline, and for each of our models that is compared with one.

    Args:
        benchmark: the content of the JSON file, with its "hardware" and its "timings".

    Returns:
        The chart, with the bars in the file's order from the top.
    """
    names = []
    milliseconds = []
    colors = []
    bar_labels = []
    for timing in benchmark["timings"]:
        if timing["speedup"]:
            colors.append(_OUR_COLOR)
            bar_labels.append(f"{timing['median_ms']:,.0f} ({timing['speedup']:.1f}x)")
        elif timing["work"].startswith("Stock"):
            colors.append(_BASELINE_COLOR)
            bar_labels.append(f"{timing['median_ms']:,.0f}")
        else:
            continue
        names.append(timing["work"])
        milliseconds.append(timing["median_ms"])

    figure = Figure(figsize=(_WIDTH, _HEIGHT_PER_BAR * len(names) + _AXIS_HEIGHT), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(names, milliseconds, color=colors)
    axes.bar_label(bars, bar_labels, padding=4)
    axes.invert_yaxis()
    axes.margins(x=0.12)  # This leaves room for the label of the longest bar.
    axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(f"Median milliseconds a photo; {benchmark['hardware']}", fontsize=9)
    return figure


def main() -> None:
    """Read the timings and write the chart."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("timings", type=Path, help="what `uniondet benchmark --json` wrote")
    parser.add_argument("chart", type=Path, help="the picture to write, such as speed.png")
    args = parser.parse_args()

    check_outputs([args.chart], [args.timings], overwrite=True)
    figure = draw_chart(json.loads(args.timings.read_text()))
    with atomic_path(args.chart) as partial, partial.open("wb") as file:
        figure.savefig(file, format=args.chart.suffix.removeprefix(".") or "png", dpi=_DOTS_PER_INCH)


if __name__ == "__main__":
    main()
