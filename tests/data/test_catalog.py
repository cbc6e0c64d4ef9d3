import pytest
from detectron2.data import DatasetCatalog, MetadataCatalog

from tests.data.samples import save, save_photo, tennis
from uniondet_d2.data import get_records, get_vocabulary, register_hoi_dataset, require_photos
from uniondet_d2.errors import UserError


def test_the_public_sets_have_names_and_vocabularies_without_files(tmp_path, monkeypatch):
    monkeypatch.setenv("DETECTRON2_DATASETS", str(tmp_path))
    assert {"hico_det_train", "hico_det_test", "vcoco_trainval", "vcoco_test"} <= set(DatasetCatalog.list())
    sizes = [
        (len(v.objects), len(v.actions), len(v.roles)) for v in map(get_vocabulary, ["vcoco_test", "hico_det_test"])
    ]
    assert sizes == [(80, 26, 25), (80, 117, 117)]
    with pytest.raises(UserError, match=r"has none of anno_bbox\.mat"):
        get_records("hico_det_test")


def test_registering_reads_nothing_until_asked(tmp_path):
    register_hoi_dataset(name := f"tennis_{tmp_path.name}", tmp_path / "set.json", tmp_path / "elsewhere")
    save(tmp_path / "set.json", tennis())
    assert DatasetCatalog.get(name)[0]["file_name"] == str(tmp_path / "elsewhere/a.jpg")
    assert MetadataCatalog.get(name).thing_classes == ["person", "Tennis Racket"]
    with pytest.raises(UserError, match="already registered"):
        register_hoi_dataset(name, tmp_path / "set.json")


@pytest.mark.parametrize(
    ("name", "cause"), [("vcoco", "one of .*vcoco_train"), ("mine", "unknown HOI.*--import"), ("no.json", "missing")]
)
def test_unknown_names(name, cause):
    with pytest.raises(UserError, match=cause):
        get_records(name)


def test_missing_photos_are_named(tmp_path):
    records = get_records(save(tmp_path / "set.json", tennis()))
    save_photo(tmp_path / "photos/a.jpg")
    require_photos(records[:1])
    with pytest.raises(UserError, match=r"1 of 2 photos are missing: .*photos/b\.jpg$"):
        require_photos(records)
