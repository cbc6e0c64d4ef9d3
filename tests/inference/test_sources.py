import os
import random

import pytest

from uniondet_d2.errors import UserError
from uniondet_d2.inference.sources import camera_index, find_sources


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()

    return make


def names(*inputs):
    return [source.name for source in find_sources(inputs)]


def test_names_are_relative_to_the_input_until_two_are_equal(make):
    make("a/1.jpg", "a/sub/1.JPG", "a/notes.txt", "b/1.jpg", "b/2.MOV")
    assert names("a", "b/2.MOV") == ["1.jpg", "2.MOV", "sub/1.JPG"]
    assert names("a", "a/sub", "b/../a/1.jpg") == ["1.jpg", "sub/1.JPG"]
    assert names("a", "b") == ["a/1.jpg", "a/sub/1.JPG", "b/1.jpg", "b/2.MOV"]
    assert names("b/1.jpg", "a/1.jpg") == ["a/1.jpg", "b/1.jpg"]


def test_pictures_keep_the_name_where_they_can(make):
    make("a.bmp", "a.jpg", "b.png", "c.avi", os.fsdecode(b"\xe9.jpg"))
    assert {source.name: source.picture for source in find_sources(["."])} == {
        "a.bmp": "a.bmp.jpg",
        "a.jpg": "a.jpg",
        "b.png": "b.jpg",
        "c.avi": "c.mp4",
        "\\xe9.jpg": "\\xe9.jpg",
    }


def test_no_two_sources_share_a_name_or_a_picture(make):
    rng = random.Random(0)
    suffixes = [".jpg", ".JPG", ".png", ".mp4", ".avi"]
    files = {
        rng.choice(["x/a", "x/A", "y/a"]) + "".join(rng.choices(suffixes, k=rng.randint(1, 3))) for _ in range(200)
    }
    make(*files)
    for inputs in (["x"], ["x", "y"], sorted(files)):
        sources = find_sources(inputs)
        count = sum(file.startswith(tuple(inputs)) for file in files)
        assert len({source.name for source in sources}) == count
        assert len({source.picture.casefold() for source in sources}) == count


def test_a_number_is_a_camera_unless_a_folder_has_that_name(make):
    make("1/a.jpg")
    assert (camera_index(["0"]), camera_index(["1"])) == (0, None)
    with pytest.raises(UserError, match="only input"):
        camera_index(["0", "1"])
