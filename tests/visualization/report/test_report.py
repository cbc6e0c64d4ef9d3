import re
import shutil
import subprocess

import pytest

from tests.data.samples import save_photo
from tests.evaluation.samples import MARKUP_PHOTO, results_with_each_mistake
from uniondet_d2.visualization.report import write_report


@pytest.fixture
def results(tmp_path):
    return results_with_each_mistake(tmp_path)


def test_the_page_is_whole_and_names_stay_text(tmp_path, results):
    write_report(tmp_path / "report.html", results, "<u>title")
    assert "No pictures" in (tmp_path / "report.html").read_text()
    save_photo(tmp_path / "photos" / MARKUP_PHOTO)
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
