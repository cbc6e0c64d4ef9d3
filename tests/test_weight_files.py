"""Weights open by their content, and nothing in them is run."""

import collections
import os
import pickle

import numpy as np
import pytest
import safetensors.torch
import torch
from detectron2.checkpoint import DetectionCheckpointer
from detectron2.engine import DefaultPredictor
from detectron2.modeling import build_model

from tests.toy import tiny_config
from uniondet_d2 import UserError
from uniondet_d2.inference.loading import load_model
from uniondet_d2.weight_files import read_checkpoint

SUFFIXES = [".pth", ".pkl", ".PKL", ".pyth", ".safetensors", ""]
ARRAYS = {
    "matrix": np.arange(6, dtype=np.float32).reshape(2, 3),
    "fortran": np.asfortranarray(np.arange(6.0).reshape(3, 2)),
    "big_endian": np.arange(3, dtype=">i4"),
    "scalar": np.array(7),
}
SAVERS = {
    "torch": torch.save,
    "old torch": lambda content, path: torch.save(content, path, _use_new_zipfile_serialization=False),
    "pickle": lambda content, path: path.write_bytes(pickle.dumps(content)),
    "text pickle": lambda content, path: path.write_bytes(pickle.dumps(content, protocol=0)),
}


@pytest.mark.parametrize("protocol", range(2, 6))
@pytest.mark.parametrize("wrapping", ["model", "blobs", None])
def test_the_zoos_pickles_read_as_detectron2_reads_them(tmp_path, protocol, wrapping):
    arrays = collections.OrderedDict(ARRAYS)
    content = {"model": {"model": arrays, "__author__": "Zoo"}, "blobs": {"blobs": arrays | {"a_momentum": np.ones(1)}}}
    path = tmp_path / "zoo.pkl"
    path.write_bytes(pickle.dumps(content.get(wrapping, arrays), protocol))
    expected = DetectionCheckpointer(torch.nn.Identity())._load_file(str(path))
    found = read_checkpoint(str(path))
    weights = {key: value.tolist() for key, value in found.pop("model").items()}
    assert weights == {key: value.tolist() for key, value in expected.pop("model").items()}
    assert found == expected


def test_training_starts_from_a_zoo_detector(tmp_path):
    detector = build_model(tiny_config()).network.detector.retinanet.state_dict()
    content = {"model": {key: value.numpy() for key, value in detector.items()}, "__author__": "Zoo"}
    (tmp_path / "zoo.pkl").write_bytes(pickle.dumps(content))
    model = build_model(tiny_config(MODEL__WEIGHTS=tmp_path / "zoo.pkl"))
    DetectionCheckpointer(model).load(str(tmp_path / "zoo.pkl"))
    torch.testing.assert_close(model.network.detector.retinanet.state_dict(), detector)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("save", [SAVERS["torch"], SAVERS["old torch"], safetensors.torch.save_file])
def test_the_suffix_does_not_matter(tmp_path, suffix, save):
    save({"weight": torch.ones(2)}, tmp_path / "saved")
    path = (tmp_path / "saved").rename(tmp_path / f"a{suffix}")
    assert read_checkpoint(str(path))["model"]["weight"].tolist() == [1, 1]


@pytest.mark.parametrize("suffix", SUFFIXES[:4])
@pytest.mark.parametrize("save", SAVERS.values(), ids=SAVERS)
def test_no_route_runs_code(tmp_path, suffix, save):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    path = tmp_path / f"a{suffix}"
    save({"model": {"weight": MakesFolder()}, "__author__": "Zoo"}, path)
    # With a vocabulary, building the model has no reason to look into the file.
    cfg = tiny_config(MODEL__WEIGHTS=path, MODEL__UNIONDET__VOCABULARY="vcoco_train")
    for load in (DefaultPredictor, load_model):
        with pytest.raises(UserError, match="not a checkpoint"):
            load(cfg)
    assert not (tmp_path / "ran").exists()
