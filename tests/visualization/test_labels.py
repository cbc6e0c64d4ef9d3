from pathlib import Path

import matplotlib

from uniondet_d2.visualization import labels
from uniondet_d2.visualization.labels import render_label


def count_distinct_labels(texts):
    return len({render_label([(text, "")], (255, 0, 0), 20).tobytes() for text in texts})


def test_letters_beyond_ascii_have_their_own_shapes():
    assert count_distinct_labels(["e", "é", "è", "ж", "λ", "?", "\u0378"]) == 7


def test_an_installed_font_supplies_what_the_usual_one_lacks(monkeypatch, tmp_path):
    (tmp_path / "broken.ttf").write_text("no font")
    fonts = [str(tmp_path / "broken.ttf"), str(Path(matplotlib.get_data_path(), "fonts/ttf/STIXGeneral.ttf"))]
    monkeypatch.setattr(labels, "_installed_fonts", lambda: fonts)
    assert count_distinct_labels(["a → \U0001d400", "a → \U0001d401", "a → \u0378"]) == 3
