import cv2

from tests.data.samples import save, save_photo, tennis
from uniondet_d2.data import load_dataset
from uniondet_d2.visualization.samples import draw_samples


def test_an_unreadable_photo_is_named_and_the_others_are_drawn(tmp_path):
    save_photo(tmp_path / "photos/b.jpg")
    (tmp_path / "photos/a.jpg").write_text("no photo")
    dataset = load_dataset(save(tmp_path / "set.json", tennis()))
    pictures, errors = draw_samples(dataset, 5, tmp_path / "out")
    assert pictures == list((tmp_path / "out").iterdir()) == [tmp_path / "out/02_b.jpg"]
    assert cv2.imread(str(pictures[0])).std() > 10  # The photo itself is plain grey.
    assert len(errors) == 1 and "a.jpg" in str(errors[0])
