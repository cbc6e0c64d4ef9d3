import os

import torch

from uniondet_d2.runtime import RuntimeOptions
from uniondet_d2.runtime.feature_cache import FeatureCache


def test_the_cache_keeps_to_its_size_and_drops_old_entries_first(tmp_path):
    features, images = {"x": torch.zeros(1000)}, [torch.full((3, 1, 1), value) for value in range(4)]
    earlier = FeatureCache(tmp_path, 9000, "")
    earlier.store(earlier.path(images[0]), features)
    os.utime(earlier.path(images[0]), (0, 0))
    cache = RuntimeOptions(cache_dir=str(tmp_path), cache_gigabytes=9e-6).open_cache("")
    for image in images[1:]:
        cache.store(cache.path(image), features)
    assert [cache.path(image).exists() for image in images] == [False, True, True, False]


def test_a_full_cache_deletes_no_file_of_the_user(tmp_path):
    mine = tmp_path / "my_model.safetensors"
    mine.write_bytes(bytes(5000))
    os.utime(mine, (0, 0))
    cache = FeatureCache(tmp_path, 3000, "")
    cache.store(cache.path(torch.zeros(3, 1, 1)), {"x": torch.zeros(1000)})
    assert list(tmp_path.iterdir()) == [mine]


def test_no_folder_means_no_cache():
    assert RuntimeOptions(cache_dir="").open_cache("") is None


def test_a_folder_that_cannot_be_written_caches_nothing(tmp_path, capsys):
    (tmp_path / "home").touch()
    cache = FeatureCache(tmp_path / "home" / "cache", 10**9, "model")
    for _ in range(2):
        cache.store(cache.path_of(b"a"), {"map": torch.ones(1)})
    assert cache.load(cache.path_of(b"a")) is None
    assert capsys.readouterr().err.count("cannot be written") == 1
