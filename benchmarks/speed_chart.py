"""The README's chart from `uniondet benchmark --json`: python benchmarks/speed_chart.py IN.json OUT.png"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

if __name__ == "__main__":
    results = json.loads(Path(sys.argv[1]).read_text())
    rows = [row for row in results["timings"] if row["speedup"] or row["work"].startswith("Stock")]
    figure = Figure(figsize=(8, 0.4 * len(rows) + 1), layout="constrained")
    axes = figure.subplots()
    colors = ["#1f77b4" if row["speedup"] else "#b0b0b0" for row in rows]
    bars = axes.barh([row["work"] for row in rows], [row["median_ms"] for row in rows], color=colors)
    labels = [f"{row['median_ms']:,.0f}" + (f" ({row['speedup']:.1f}x)" if row["speedup"] else "") for row in rows]
    axes.bar_label(bars, labels, padding=4)
    axes.invert_yaxis()
    axes.margins(x=0.12)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel(f"Median milliseconds a photo; {results['hardware']}", fontsize=9)
    figure.savefig(sys.argv[2], dpi=110)
