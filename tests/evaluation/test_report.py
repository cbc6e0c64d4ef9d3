import re
import shutil
import subprocess

import pytest

from tests.data.samples import PLAYER, RACKET, WALKER, row, save, save_lines, save_photo, tennis
from uniondet_d2.data import load_dataset
from uniondet_d2.evaluation import score_file
from uniondet_d2.evaluation.mistakes import find_mistakes
from uniondet_d2.visualization.report import write_report

ACTION, PHOTO = '<b>swing</b> & "hit"', "<i>a.jpg"


@pytest.fixture
def results(tmp_path):
    """Five photos of a player, with one mistake of each kind among the five best detections."""
    content = tennis()
    player, racket, walker = content["annotations"]
    names = [PHOTO, "1.jpg", "2.jpg", "3.jpg", "4.jpg"]
    content["images"] = [{"id": n, "file_name": name} for n, name in enumerate(names)]
    content["annotations"] = [
        box | {"id": 10 * n + k, "image_id": n} for n in range(5) for k, box in enumerate([player, racket, walker])
    ]
    content["interactions"] = [{"person": 10 * n, "action": ACTION, "object": 10 * n + 1} for n in range(5)]
    content["interactions"].append({"person": 2, "action": "walk"})
    pairs = [(PLAYER, RACKET), (PLAYER, RACKET), (RACKET, RACKET), (PLAYER, WALKER), (WALKER, RACKET), (RACKET, RACKET)]
    rows = [row(ACTION, 1 - rank / 10, *pair, "tennis racket") for rank, pair in enumerate(pairs)]
    found = save_lines(tmp_path / "found.jsonl", {PHOTO: [*rows, row("walk", 0.5, WALKER)]})
    return score_file(found, load_dataset(save(tmp_path / "set.json", content)), missing="empty")


def test_mistakes_by_hand(results):
    mistakes = find_mistakes(results)
    assert mistakes.counts.tolist() == [[1, 1, 1, 1, 4], [0, 0, 0, 0, 0]]
    assert [rows.tolist() for rows in mistakes.rows] == [[2], [3], [4], [1], [2, 3, 4, 5]]


def test_the_page_is_whole_and_names_stay_text(tmp_path, results):
    write_report(tmp_path / "report.html", results, "<u>title")
    assert "No pictures" in (tmp_path / "report.html").read_text()
    save_photo(tmp_path / "photos" / PHOTO)
    write_report(tmp_path / "report.html", results, "<u>title")
    page = (tmp_path / "report.html").read_text()
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * 8
    for name in ("<b>swing", "<i>a.jpg", "<u>title"):
        assert name not in page and name.replace("<", "&lt;").replace(">", "&gt;") in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_sorting_and_choosing_in_a_browser(tmp_path, results):
    write_report(tmp_path / "report.html", results, "title")
    (tmp_path / "driver.html").write_text("""<iframe src="report.html" onload="
        const page = this.contentDocument, seen = [], first = () => page.querySelector('.sortable tbody tr');
        for (const click of [1, 2]) {
          page.querySelectorAll('thead button')[1].click();
          first().click();
          seen.push(first().cells[1].textContent, page.querySelector('.chart b').textContent.slice(0, 4));
        }
        document.body.textContent = seen.join(' ')"></iframe>""")
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    options += ["--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    command = ["chromium", *options, (tmp_path / "driver.html").as_uri()]
    assert "20.00 &lt;b&gt;s 100.00 walk" in subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
