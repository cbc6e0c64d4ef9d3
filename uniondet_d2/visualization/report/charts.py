"""Precision-recall curves as inline SVG.

Every curve is drawn in a box of 100 x 100 units, with recall running to the right and precision upwards. So the
page's script can copy the points of a class's small chart into the large one.
"""

from collections.abc import Sequence

import numpy as np

from ...evaluation.average_precision import PrecisionRecallCurve

# A curve is sampled at each whole percent of recall, so the index of a sample is also its x.
_RECALLS = np.linspace(0, 1, 101)
_GRID_POSITIONS = (0, 25, 50, 75, 100)


def small_chart(curve: PrecisionRecallCurve) -> str:
    """Draw one class's curve for a cell of the table, without axes.

    Args:
        curve: that of a class without positives is drawn flat at 0.

    Returns:
        An <svg> element.
    """
    points = _polyline_points(_sampled_precisions(curve))
    return f'<svg viewBox="0 0 100 100" preserveAspectRatio="none"><polyline points="{points}"/></svg>'


def large_chart(curves: Sequence[PrecisionRecallCurve]) -> str:
    """Draw the chart beside a table: axes, the mean curve, and an empty line that the script fills for a chosen row.

    Args:
        curves: of all the table's classes. Those without positives are left out of the mean.

    Returns:
        A <figure> element.
    """
    precisions = [_sampled_precisions(curve) for curve in curves if curve.num_positives]
    mean_precisions = np.mean(precisions, axis=0) if precisions else np.zeros_like(_RECALLS)

    grid = []
    for position in _GRID_POSITIONS:
        tick = f"{position / 100:g}"
        grid.append(f'<path d="M0 {position}H100M{position} 0V100"/>')  # A horizontal line and a vertical one.
        grid.append(f'<text x="{position}" y="107">{tick}</text>')
        grid.append(f'<text x="-7" y="{101.5 - position}">{tick}</text>')
    return (
        '<figure class="chart"><svg viewBox="-19 -4 124 120" role="img" aria-label="Precision against recall">'
        f"{''.join(grid)}"
        '<text x="50" y="114">recall</text><text transform="rotate(-90)" x="-50" y="-14">precision</text>'
        f'<polyline class="mean" points="{_polyline_points(mean_precisions)}"/><polyline class="chosen"/></svg>'
        "<figcaption>Dashed: the mean of all classes. <b></b></figcaption></figure>"
    )


def _sampled_precisions(curve: PrecisionRecallCurve) -> np.ndarray:
    return curve.precision_at(_RECALLS) if curve.num_positives else np.zeros_like(_RECALLS)


def _polyline_points(precisions: np.ndarray) -> str:
    """Format sampled precisions as SVG points. Those inside a level stretch are left out, to keep the page small."""
    ys = np.round(100 - 100 * precisions, 1)  # SVG's y runs downwards.
    differs_from_previous = np.diff(ys, prepend=np.inf) != 0
    differs_from_next = np.diff(ys, append=np.inf) != 0
    xs = np.flatnonzero(differs_from_previous | differs_from_next)
    return " ".join(f"{x},{ys[x]:g}" for x in xs)
