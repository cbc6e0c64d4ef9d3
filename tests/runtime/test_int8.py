import os
from concurrent.futures import ThreadPoolExecutor

import onnx
import pytest
import torch
from torch import nn

from uniondet_d2 import Predictor, get_config
from uniondet_d2.runtime import int8
from uniondet_d2.runtime.int8 import Int8Network, Int8Plan, converted_folder, write_calibration

IMAGES = torch.randn(3, 3, 20, 28, generator=torch.Generator().manual_seed(0))


class SmallNetwork(nn.Module):
    def __init__(self, calibration):
        super().__init__()
        torch.manual_seed(0)
        self.int8_plan = Int8Plan("the small network", 16, outputs=("maps", "tokens"), calibration=calibration)
        self.convs = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Conv2d(8, 8, 1))
        self.mlp = nn.Sequential(nn.Linear(8, 32), nn.GELU(), nn.Linear(32, 8))

    def forward(self, images):
        maps = self.convs(images)
        return {"maps": maps, "tokens": self.mlp(maps.flatten(2).transpose(1, 2))}


@pytest.fixture
def network(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    network = SmallNetwork(tmp_path / "calibration.json").requires_grad_(False)
    write_calibration(network, IMAGES[:, None], network.int8_plan.calibration)
    return network


def operators(file):
    return {node.op_type for node in onnx.load(file).graph.node}


def error(network):
    found, expected = Int8Network(network)(IMAGES), network(IMAGES)
    return max(float((found[name] - expected[name]).norm() / expected[name].norm()) for name in expected)


def test_it_is_int8_stays_near_and_is_converted_once(network, capsys):
    with ThreadPoolExecutor(3) as pool:  # Each has its own lock file handle, as processes have.
        assert all(0 < each < 0.05 for each in pool.map(error, [network] * 3))
    assert capsys.readouterr().err.count("Converting the small network") == 1
    (file,) = converted_folder().glob("*.onnx")
    assert {"QuantizeLinear", "MatMulInteger"} <= operators(file)


def test_a_result_does_not_depend_on_the_batch(network):
    engine = Int8Network(network)
    assert torch.equal(engine(torch.cat([IMAGES[:1], 50 * IMAGES[1:]]))["tokens"][:1], engine(IMAGES[:1])["tokens"])


def test_other_weights_get_their_own_file_and_not_the_old_calibration(network):
    error(network)
    (old,) = converted_folder().glob("*.onnx")
    network.convs[0].weight *= 10
    assert error(network) < 0.05
    (new,) = set(converted_folder().glob("*.onnx")) - {old}
    assert "QuantizeLinear" not in operators(new)


def test_a_damaged_file_is_converted_again(network):
    error(network)
    (file,) = converted_folder().glob("*.onnx")
    size = file.stat().st_size
    os.truncate(file, size // 2)
    assert error(network) < 0.05
    assert file.stat().st_size == size


def test_an_interrupted_conversion_leaves_no_file(network, monkeypatch):
    def copy_half(source, target):
        target.write_bytes(source.read_bytes()[:100])
        raise KeyboardInterrupt

    monkeypatch.setattr(int8.shutil, "copyfile", copy_half)
    with pytest.raises(KeyboardInterrupt):
        error(network)
    assert list(converted_folder().glob("*.onnx")) == []


def test_a_home_that_cannot_be_written_costs_only_time(network, tmp_path, capsys):
    (tmp_path / "cache").touch()
    assert error(network) < 0.05
    assert "cannot be written" in capsys.readouterr().err


def test_the_shipped_calibration_covers_all_of_detrs_resnet():
    """Otherwise its convolutions would silently stay in fp32, at nearly twice the time."""
    model = Predictor(get_config("V-COCO/uniondet_detr_R_50", {"MODEL.DEVICE": "cpu"})).model
    engine = model.runtime.network.detector.detr.forward
    engine(torch.zeros(1, 3, 64, 64))
    nodes = onnx.load(int8.converted_file(model.network.detector.detr)).graph.node
    dequantized = {node.output[0] for node in nodes if node.op_type == "DequantizeLinear"}
    assert [dequantized.issuperset(node.input) for node in nodes if node.op_type == "Conv"] == [True] * 53 + [False]
