import numpy as np
import pytest
from PIL import ExifTags, Image

from tests.data.samples import RIDE_BICYCLE, hico_name, save, save_fredzzhang_hico, save_photo, tennis
from uniondet_cli import main


@pytest.fixture
def check(tmp_path, capsys):
    def run(path, output=tmp_path / "out"):
        return main(["check", path, "--output", str(output)]), "".join(capsys.readouterr())

    return run


def test_a_sound_set_is_counted_and_drawn(tmp_path, check):
    for name in "ab":
        save_photo(tmp_path / f"photos/{name}.jpg")
    status, text = check(save(tmp_path / "set.json", tennis()))
    assert status == 0 and "2 photos, 3 boxes, 2 interactions" in text
    assert "|swing|1|1|1|\n|walk|1|0|1|" in text.replace(" ", "")
    for name in ("01_a.jpg", "02_b.jpg"):
        assert np.asarray(Image.open(tmp_path / "out" / name)).std() > 10  # The photo itself is plain grey.


def test_every_problem_is_listed_with_its_file_and_record(tmp_path, check):
    content = tennis() | {"actions": [{"name": "swing", "objects": ["tennis racket"]}, "walk"]}
    content["images"] += [{"id": image_id, "file_name": f"{name}.jpg"} for image_id, name in enumerate("cda", 3)]
    content["annotations"][1]["bbox"][2] = -5
    content["annotations"][2]["bbox"][0] = 500
    content["interactions"] += [{"person": 21, "action": "fly"}, {"person": 21, "action": "swing", "object": 77}]
    content["interactions"].append({"person": 21, "action": "swing", "object": 21})
    save_photo(tmp_path / "photos/a.jpg", 50, 40)
    save_photo(tmp_path / "photos/b.jpg")
    (tmp_path / "photos/d.jpg").write_text("no photo")
    path = save(tmp_path / "set.json", content)
    status, text = check(path)
    assert status == 1 and "9 problems" in text
    for problem in [
        "annotations[1]: inverted box",
        "interactions[2]: unknown action 'fly'",
        "interactions[3]: dangling index",
        "a.jpg: size mismatch: the photo is 50 x 40, the file says 100 x 80",
        "b.jpg: empty box",
        "b.jpg: unexpected object",
        "c.jpg: missing photo",
        "d.jpg: unreadable photo",
        "a.jpg: the photo is listed twice",
    ]:
        assert f"{path}: {problem}" in text


def test_a_rotated_hico_photo_is_read_as_stored(tmp_path, check):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    save_photo(tmp_path / "images/test2015" / hico_name(1), exif=exif)
    pairs = {hico_name(1): [(RIDE_BICYCLE, [1, 1, 9, 9], [91, 1, 99, 9])]}
    assert check(save_fredzzhang_hico(tmp_path / "instances_test2015.json", pairs))[0] == 0
    assert Image.open(tmp_path / "out" / f"01_{hico_name(1)}").size == (100, 80)


def test_a_drawing_never_replaces_a_photo(tmp_path, check):
    content = tennis()
    content["images"][1]["file_name"] = "01_a.jpg"
    for name in ("a.jpg", "01_a.jpg"):
        save_photo(tmp_path / "photos" / name)
    status, text = check(save(tmp_path / "set.json", content), tmp_path / "photos")
    assert status == 1 and "is an input" in text
    assert (tmp_path / "photos/01_a.jpg").read_bytes() == (tmp_path / "photos/a.jpg").read_bytes()
