"""The frame around the report's sections: its style sheet, its script and its security policy."""

import base64
import hashlib
from html import escape

REPORT_KIND = b'<meta name="generator" content="uniondet_d2 report">'
"""What tells a report from any other page."""

_STYLE = """
:root { color-scheme: light dark; --line: #8884; --soft: #8881; --accent: #2b7de0 }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 78rem; margin: 2rem auto; padding: 0 1rem }
h1, figcaption, .note { overflow-wrap: anywhere }
h1 { font-size: 1.6rem } h2 { font-size: 1.2rem; margin: 2rem 0 0 }
p { margin: .4rem 0 .8rem } small { display: block; opacity: .75 }
.cards { display: flex; flex-wrap: wrap; gap: .6rem }
.cards div { flex: 1 1 9.5rem; max-width: 14rem; padding: .6rem .8rem; background: var(--soft); border-radius: 6px }
.cards code { font-size: .8rem } .cards b { display: block; font-size: 1.6rem }
.note { margin-top: .8rem; padding-left: .6rem; border-left: 3px solid var(--accent) }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .5rem; border-bottom: 1px solid var(--line); text-align: right }
th:first-child, .text { text-align: left } tbody th { font-weight: normal }
.bar { width: 30% } .bar i { display: block; height: .8rem; background: var(--accent) }
section { display: flex; flex-wrap: wrap; gap: 1rem; align-items: flex-start }
.scroll { flex: 3 1 54rem; max-height: 30rem; overflow: auto; font-size: .9rem }
thead th { position: sticky; top: 0; background: Canvas; vertical-align: bottom; font-size: .85rem }
button { all: unset; cursor: pointer } button:focus-visible { outline: 2px solid var(--accent) }
[aria-sort=ascending] button::after { content: " \\25B2" } [aria-sort=descending] button::after { content: " \\25BC" }
.sortable tbody tr { cursor: pointer } .sortable tbody tr:hover, .selected { background: #2b7de022 }
td svg { width: 4rem; height: 1.3rem; vertical-align: middle; overflow: visible; background: var(--soft) }
polyline { fill: none; stroke: var(--accent); stroke-width: 1.5; vector-effect: non-scaling-stroke }
figure { margin: 0 } .chart { flex: 1 1 17rem; max-width: 26rem }
.chart path { stroke: var(--line); stroke-width: .3 }
.chart text { font-size: 4.4px; fill: currentColor; text-anchor: middle }
.chart .mean { stroke: gray; stroke-dasharray: 5 3 } .chart .chosen { stroke-width: 2.5 }
.chart b { color: var(--accent) }
.pictures figure { margin-bottom: 1.2rem } .pictures div { display: flex; gap: .4rem } img { max-width: 100% }
"""

# In each table of classes, clicking or focusing a row copies its curve into the large chart beside the table.
# Clicking a heading sorts by that column, and clicking it again reverses the order.
_SCRIPT = """
for (const section of document.querySelectorAll("section")) {
  const body = section.querySelector("tbody");
  const choose = row => {
    body.querySelector(".selected")?.classList.remove("selected");
    row.classList.add("selected");
    section.querySelector(".chosen").setAttribute("points", row.querySelector("polyline").getAttribute("points"));
    section.querySelector("figcaption b").textContent = row.cells[0].textContent;
  };
  for (const row of body.rows) row.onclick = row.onfocus = () => choose(row);
  choose(body.rows[0]);
  for (const button of section.querySelectorAll("thead button")) button.onclick = () => {
    const heading = button.parentNode, column = heading.cellIndex;
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    section.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const text = row => row.cells[column].textContent;
    const byNumber = (a, b) => (isNaN(a) - isNaN(b)) || sign * (a - b) || 0;  // Classes without an AP stay last.
    const compare = column ? byNumber : (a, b) => sign * a.localeCompare(b);
    body.append(...[...body.rows].sort((a, b) => compare(text(a), text(b))));
  };
}
"""


def render_page(title: str, body: str) -> str:
    """Wrap the sections in a whole HTML document.

    Args:
        title: plain text, which is escaped here.
        body: HTML, in which the caller has escaped what needs it.

    Returns:
        The document. Its policy lets the browser load nothing, and run no script but the one in this file.
    """
    script_hash = hashlib.sha256(_SCRIPT.encode()).digest()
    digest = base64.b64encode(script_hash).decode()
    policy = f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
{REPORT_KIND.decode()}
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{escape(title)}</title>
<style>{_STYLE}</style>
<h1>{escape(title)}</h1>
{body}
<script>{_SCRIPT}</script>
</html>
"""
