"""The report's sections, as HTML. Any name that comes from a user's files is escaped."""

from html import escape

from ...evaluation.mistakes import CAUSES, Mistakes, find_mistakes
from ...evaluation.results import METRIC_DESCRIPTIONS, Results
from ...outputs import StrPath, atomic_path
from .charts import large_chart, small_chart
from .page import render_page
from .pictures import mistake_figures


def write_report(path: StrPath, results: Results, title: str) -> None:
    """Write the report, as `uniondet evaluate --report` does.

    Args:
        path: the HTML file, which is replaced if it exists.
        results: from any protocol. If the data set's photos are not there, the page has no pictures and says so.
        title: the page's heading, as plain text.

    Example:
        >>> from uniondet_d2.data import load_dataset
        >>> from uniondet_d2.evaluation import score_file
        >>> from uniondet_d2.outputs import write_json
        >>> write_json("lane.json", {
        ...     "images": [{"id": 1, "file_name": "a.jpg"}],
        ...     "annotations": [{"id": 1, "image_id": 1, "category": "person", "bbox": [10, 10, 30, 60]}],
        ...     "interactions": [{"person": 1, "action": "walk"}],
        ... })
        >>> walk = {"action": "walk", "score": 0.9, "person_box": [10, 10, 40, 70]}
        >>> write_json("detections.jsonl", {"file_name": "a.jpg", "interactions": [walk]})
        >>> results = score_file("detections.jsonl", load_dataset("lane.json"))
        >>> write_report("report.html", results, title="My model")
        >>> from pathlib import Path
        >>> "<h1>My model</h1>" in Path("report.html").read_text()
        True
    """
    mistakes = find_mistakes(results)
    sections = [_summary_section(results), _causes_section(mistakes)]
    for index, settings in enumerate(results.settings_by_classes()):
        # Mistakes are counted only in the headline table, which comes first.
        sections.append(_classes_section(results, settings, mistakes if index == 0 else None))
    sections.append(_worst_mistakes_section(results, mistakes))
    page = render_page(title, "\n".join(sections))
    with atomic_path(path) as partial:
        # A file name on the page may hold bytes that are not valid Unicode.
        partial.write_text(page, encoding="utf-8", errors="replace")


def _summary_section(results: Results) -> str:
    """Show what was scored, a card for each metric, and the notes."""
    counts = f"{len(results.dataset.records):,} photos, {len(results.detections):,} detections"
    cards = "".join(
        f"<div><b>{value:.2f}</b><code>{metric}</code><small>{METRIC_DESCRIPTIONS.get(metric, '')}</small></div>"
        for metric, value in results.summary.items()
    )
    notes = "".join(f'<p class="note">{escape(note)}</p>' for note in results.notes)
    return f'<p>{counts}, protocol <code>{results.protocol}</code>.</p><div class="cards">{cards}</div>{notes}'


def _causes_section(mistakes: Mistakes) -> str:
    """Show a bar for each cause of mistakes, summed over the classes."""
    totals = mistakes.counts.sum(axis=0)
    largest_total = max(1, totals.max())
    rows = []
    for (name, meaning), total in zip(CAUSES.items(), totals, strict=True):
        bar = f'<td class="bar"><i style="width:{total / largest_total:.1%}"></i></td>'
        rows.append(f'<tr><th>{name}</th><td>{total:,}</td>{bar}<td class="text">{meaning}</td></tr>')
    return (
        "<h2>Mistakes by cause</h2>"
        "<p>Wrong detections are counted among the N best of each class, where N is its number of positives.</p>"
        f'<table id="causes">{"".join(rows)}</table>'
    )


def _classes_section(results: Results, settings: list[str], mistakes: Mistakes | None) -> str:
    """Show a sortable table with a column of APs for each setting, and the curves of the first setting."""
    table = results.tables[settings[0]]
    setting_titles = [setting.replace("_", " ") for setting in settings]
    headers = ["class", *(title if results.threshold else f"AP {title}" for title in setting_titles), "positives"]
    if mistakes is not None:
        headers.extend(CAUSES)
    header_cells = "".join(f"<th><button>{header}</button></th>" for header in headers)

    rows = []
    for index, (class_name, curve) in enumerate(table.curves_by_name.items()):
        aps = [results.per_class[setting][class_name] for setting in settings]
        values = ["-" if ap is None else f"{ap:.2f}" for ap in aps]
        values.append(str(curve.num_positives))
        if mistakes is not None:
            values.extend(str(count) for count in mistakes.counts[index])
        cells = "".join(f"<td>{value}</td>" for value in values)
        rows.append(f'<tr tabindex="0"><th>{escape(class_name)}</th>{cells}<td>{small_chart(curve)}</td></tr>')

    return (
        f"<h2>By class: {setting_titles[0]}</h2>"
        "<p>Click a heading to sort, and a row to see its precision-recall curve beside the mean of all.</p>"
        '<section><div class="scroll"><table class="sortable">'
        f"<thead><tr>{header_cells}<th>curve</th></tr></thead><tbody>{''.join(rows)}</tbody>"
        f"</table></div>{large_chart(table.curves)}</section>"
    )


def _worst_mistakes_section(results: Results, mistakes: Mistakes) -> str:
    """Show pictures of the worst mistakes of each cause, or say why there are none."""
    subsections = []
    for cause, name in enumerate(CAUSES):
        figures = mistake_figures(results, cause, mistakes.rows[cause])
        if figures:
            subsections.append(f"<h3>{name.capitalize()}</h3><div class='pictures'>{''.join(figures)}</div>")
    if subsections:
        lead = "The surest wrong detections and the missed labels of the largest people, in the photos that are here."
    elif mistakes.counts.any():
        lead = f"No pictures: the photos with mistakes are not in {escape(str(results.dataset.image_root))}."
    else:
        lead = "There are none."
    return f"<h2>The worst mistakes</h2><p>{lead}</p>{''.join(subsections)}"
