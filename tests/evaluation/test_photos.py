import pytest

from tests.data.samples import save, save_photo, save_vcoco, vcoco_name
from uniondet_d2.data import load_dataset
from uniondet_d2.errors import UserError
from uniondet_d2.evaluation.photos import PhotoIndex


@pytest.fixture
def photos(tmp_path):
    images = [
        {"id": n, "file_name": name} for n, name in enumerate(["x/1.jpg", "y/1.jpg", "y/é.jpg", "2.jpg", "y/2.jpg"])
    ]
    return PhotoIndex(
        load_dataset(save(tmp_path / "set.json", {"images": images, "annotations": [], "interactions": []}))
    )


@pytest.mark.parametrize(
    ("name", "photo"),
    [("y/1.jpg", 1), ("Y\\1.JPG", 1), ("/copy/of/x/1.jpg", 0), ("e\u0301.jpg", 2), ("./2.jpg", 3), ("z/y/2.jpg", 4)],
)
def test_names_with_more_or_fewer_folders(photos, name, photo):
    assert photos.claim(name) == photo
    with pytest.raises(UserError, match="a second entry"):
        photos.claim(name)


def test_an_ambiguous_name_is_refused_unless_the_path_settles_it(photos, tmp_path):
    with pytest.raises(UserError, match=r"could be any of x/1\.jpg, y/1\.jpg"):
        photos.claim("1.jpg")
    for name in ("z/1.jpg", ""):
        with pytest.raises(UserError, match="right split"):
            photos.claim(name)
    assert photos.claim("1.jpg", str(tmp_path / "y/1.jpg")) == 1


def test_a_copy_of_a_photo_is_the_photo_but_its_namesake_is_not(photos, tmp_path):
    for name, width in [("2.jpg", 50), ("copy/2.jpg", 50), ("train/2.jpg", 500)]:
        save_photo(tmp_path / name, width)
    with pytest.raises(UserError, match="not the same file"):
        photos.claim("2.jpg", str(tmp_path / "train/2.jpg"))
    assert photos.claim("2.jpg", str(tmp_path / "copy/2.jpg")) == 3


@pytest.mark.parametrize("name", [vcoco_name(7), f"any/{vcoco_name(7)}", "val2017/000000000007.jpg"])
def test_coco_photos_go_by_either_years_name(tmp_path, name):
    dataset = save_vcoco(tmp_path, "x", {5: [(1, 1, [0, 0, 9, 9])], 7: [(2, 1, [0, 0, 9, 9])]}, {1: {}, 2: {}})
    assert PhotoIndex(load_dataset(dataset)).claim(name) == 1
