"""One self-contained HTML page about an evaluation: AP by class, curves, and the worst mistakes."""

import base64
import os
from collections.abc import Iterator
from functools import cache
from html import escape

import cv2
import numpy as np

from ..data.photos import read_photo
from ..errors import UserError
from ..evaluation.matching import Curve
from ..evaluation.mistakes import CAUSES, MISSED, Mistakes, find_mistakes
from ..evaluation.results import MEANINGS, Results
from ..evaluation.triplets import Triplets
from ..outputs import StrPath, atomic_path
from .drawing import draw_interactions
from .report_page import page

_PICTURES_PER_CAUSE = 3
_PICTURE_HEIGHT, _PICTURE_WIDTH = 500, 600
_RECALLS = np.linspace(0, 1, 101)


def write_report(path: StrPath, results: Results, title: str) -> None:
    """The photos need not be there: the page then has no pictures and says so."""
    mistakes = find_mistakes(results)
    sections = [_summary(results), _causes(mistakes), _classes(results, mistakes), _worst(results, mistakes)]
    with atomic_path(path) as partial:
        partial.write_text(page(title, "\n".join(sections)), encoding="utf-8", errors="replace")


def _summary(results: Results) -> str:
    cards = "".join(
        f"<div><b>{value:.2f}</b><code>{metric}</code><small>{MEANINGS.get(metric, '')}</small></div>"
        for metric, value in results.summary.items()
    )
    counts = f"{len(results.dataset.records):,} photos, {len(results.detections):,} detections"
    notes = "".join(f'<p class="note">{escape(note)}</p>' for note in results.notes)
    return f'<p>{counts}, protocol <code>{results.protocol}</code>.</p><div class="cards">{cards}</div>{notes}'


def _causes(mistakes: Mistakes) -> str:
    totals = mistakes.counts.sum(axis=0)
    rows = "".join(
        f'<tr><th>{name}</th><td>{total:,}</td><td class="bar"><i style="width:{total / max(1, totals.max()):.1%}"></i>'
        f'</td><td class="text">{meaning}</td></tr>'
        for (name, meaning), total in zip(CAUSES.items(), totals, strict=True)
    )
    return (
        "<h2>Mistakes by cause</h2><p>Wrong detections are counted among the N best of each class, where N is "
        f'its number of positives.</p><table id="causes">{rows}</table>'
    )


def _classes(results: Results, mistakes: Mistakes) -> str:
    """The headline table, with a column for each table of the same classes, and then any other table."""
    html: list[str] = []
    for names in results.table_groups():
        table = results.tables[names[0]]
        counts = mistakes.counts.tolist() if not html else [[]] * len(table.names)
        headers = ["class", *(f"AP {name.replace('_', ' ')}" for name in names), "positives", *(() if html else CAUSES)]
        rows = []
        for label, curve, causes in zip(table.names, table.curves, counts, strict=True):
            scores = (results.per_class[name][label] for name in names)
            cells = [*("-" if ap is None else f"{ap:.2f}" for ap in scores), curve.positives, *causes]
            numbers = "".join(f"<td>{cell}</td>" for cell in cells)
            rows.append(f'<tr tabindex="0"><th>{escape(label)}</th>{numbers}<td>{_plot(_precisions(curve))}</td></tr>')
        head = "".join(f"<th><button>{header}</button></th>" for header in headers)
        scored = [_precisions(curve) for curve in table.curves if curve.positives] or [0 * _RECALLS]
        html.append(
            f"<h2>By class: {names[0].replace('_', ' ')}</h2>"
            "<p>Click a heading to sort, and a row to see its precision-recall curve beside the mean of all.</p>"
            f'<section><div class="scroll"><table class="sortable"><thead><tr>{head}<th>curve</th></tr></thead>'
            f"<tbody>{''.join(rows)}</tbody></table></div>{_chart(np.mean(scored, axis=0))}</section>"
        )
    return "\n".join(html)


def _precisions(curve: Curve) -> np.ndarray:
    return curve.precision_at(_RECALLS) if curve.positives else 0 * _RECALLS


def _points(precisions: np.ndarray) -> str:
    """In a 100 x 100 box, without the points inside a level stretch."""
    heights = np.round(100 - 100 * precisions, 1)
    bends = np.diff(heights, prepend=np.inf).astype(bool) | np.diff(heights, append=np.inf).astype(bool)
    return " ".join(f"{x},{heights[x]:g}" for x in np.flatnonzero(bends))


def _plot(precisions: np.ndarray) -> str:
    return f'<svg viewBox="0 0 100 100" preserveAspectRatio="none"><polyline points="{_points(precisions)}"/></svg>'


def _chart(mean: np.ndarray) -> str:
    grid = "".join(
        f'<path d="M0 {at}H100M{at} 0V100"/><text x="{at}" y="107">{at / 100:g}</text>'
        f'<text x="-7" y="{101.5 - at}">{at / 100:g}</text>'
        for at in range(0, 101, 25)
    )
    return (
        f'<figure class="chart"><svg viewBox="-19 -4 124 120" role="img" aria-label="Precision against recall">{grid}'
        '<text x="50" y="114">recall</text><text transform="rotate(-90)" x="-50" y="-14">precision</text>'
        f'<polyline class="mean" points="{_points(mean)}"/><polyline class="chosen"/></svg>'
        "<figcaption>Dashed: the mean of all classes. <b></b></figcaption></figure>"
    )


def _worst(results: Results, mistakes: Mistakes) -> str:
    html = []
    for cause, name in enumerate(CAUSES):
        if figures := "".join(_figures(results, cause, mistakes.rows[cause])):
            html.append(f"<h3>{name.capitalize()}</h3><div class='pictures'>{figures}</div>")
    if html:
        lead = "The surest wrong detections and the missed labels of the largest people, in the photos that are here."
    elif mistakes.counts.any():
        lead = f"No pictures: the photos with mistakes are not in {escape(str(results.dataset.image_root))}."
    else:
        lead = "There are none."
    return f"<h2>The worst mistakes</h2><p>{lead}</p>{''.join(html)}"


def _figures(results: Results, cause: int, rows: np.ndarray) -> Iterator[str]:
    """A few mistakes, each from another photo, as what was detected beside what is labelled."""
    dataset, found, truth = results.dataset, results.detections, results.truth
    source, is_file = truth if cause == MISSED else found, cache(os.path.isfile)
    shown: set[int] = set()
    for row, photo in zip(rows.tolist(), source.photos[rows].tolist(), strict=True):
        record = dataset.records[photo]
        if photo in shown or not is_file(record["file_name"]):
            continue
        try:
            pixels = read_photo(record["file_name"], ignore_exif=record.get("ignore_exif", False))
        except UserError:  # `uniondet check` is the place to hear of it.
            continue
        mistake = source[row : row + 1]
        if cause == MISSED:
            guesses = found[np.flatnonzero((found.photos == photo) & (found.actions == mistake.actions[0]))]
            detected, labelled = guesses[np.argsort(-guesses.scores)[:1]], mistake
        else:
            detected, labelled = mistake, Triplets.from_records([record])
        words = mistake.with_names(dataset.vocabulary)[0]
        caption = escape(" ".join(filter(None, [words["action"], words.get("object")])))
        scale = min(_PICTURE_HEIGHT / pixels.shape[0], _PICTURE_WIDTH / pixels.shape[1])
        left = _picture(pixels, scale, detected.with_names(dataset.vocabulary), "detected")
        right = _picture(pixels, scale, labelled.to_labels(dataset.vocabulary), "labelled")
        name = escape(dataset.photo_name(record))
        yield f"<figure><div>{left}{right}</div><figcaption><b>{caption}</b> in {name}</figcaption></figure>"
        shown.add(photo)
        if len(shown) == _PICTURES_PER_CAUSE:
            return


def _picture(pixels: np.ndarray, scale: float, rows: list[dict], heading: str) -> str:
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    for row in rows:
        row.update({key: [scale * value for value in row[key]] for key in ("person_box", "object_box") if row[key]})
    drawn = draw_interactions(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), rows)
    data = base64.b64encode(cv2.imencode(".jpg", drawn, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()).decode()
    image = f'<img alt="{heading}" src="data:image/jpeg;base64,{data}">'
    return f"<span><small>{heading}{'' if rows else ': nothing'}</small>{image}</span>"
