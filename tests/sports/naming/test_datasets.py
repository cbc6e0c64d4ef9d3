import pytest
from detectron2.data import DatasetCatalog

from uniondet_d2 import UserError


def test_catalog_entries(make_folder, monkeypatch, tmp_path):
    monkeypatch.setenv("DETECTRON2_DATASETS", str(tmp_path))
    with pytest.raises(UserError, match="uiuc_sports is not a folder"):
        DatasetCatalog.get("uiuc_sports_train")
    make_folder("pami09", {"Squash/train": ("squash", [0, 1]), "Squash/test": ("squash", [2])})
    (record,) = DatasetCatalog.get("pami09_test")
    assert (record["sport"], record["label"], record["height"], record["width"]) == ("squash", 0, 160, 120)
