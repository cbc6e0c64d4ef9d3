from pathlib import Path

import matplotlib
import numpy as np

from uniondet_d2.visualization import labels
from uniondet_d2.visualization.labels import LabelPlacer, render_label


def test_a_label_takes_the_nearest_free_place():
    placer = LabelPlacer(100, 200, gap=2)
    assert placer.place(10, 50, (20, -5)) == (20, 0)
    assert placer.place(10, 50, (20, 0)) == (20, 12)
    placer.spare((120, 50, 130, 60))
    assert placer.place(10, 50, (100, 48)) == (100, 40)
    assert placer.place(101, 50, (0, 0)) is None


def test_labels_never_overlap_or_leave_the_picture():
    rng = np.random.default_rng(0)
    for _ in range(10):
        placer, covered = LabelPlacer(200, 300, gap=1), np.zeros((200, 300), int)
        for height, width in rng.integers((10, 30), (40, 120), size=(60, 2)):
            if corner := placer.place(height, width, rng.normal((150, 100), 30)):
                x, y = corner
                assert 0 <= x <= 300 - width and 0 <= y <= 200 - height
                covered[y : y + height, x : x + width] += 1
        assert covered.max() == 1 and covered.mean() > 0.5


def distinct_cards(texts):
    return len({render_label([(text, "")], (255, 0, 0), 20).tobytes() for text in texts})


def test_letters_beyond_ascii_have_their_own_shapes():
    assert distinct_cards(["e", "é", "è", "ж", "λ", "?", "\u0378"]) == 7


def test_an_installed_font_supplies_what_the_usual_one_lacks(monkeypatch, tmp_path):
    (tmp_path / "broken.ttf").write_text("no font")
    fonts = [str(tmp_path / "broken.ttf"), str(Path(matplotlib.get_data_path(), "fonts/ttf/STIXGeneral.ttf"))]
    monkeypatch.setattr(labels, "_installed_fonts", lambda: fonts)
    assert distinct_cards(["a → \U0001d400", "a → \U0001d401", "a → \u0378"]) == 3
