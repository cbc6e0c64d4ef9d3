import shutil

import cv2
import pytest
import torch

from tests.docs import ROOT, code_block
from tests.runtime.comparing import assert_same
from tests.toy import noise_photo, tiny_config
from uniondet_cli import main
from uniondet_d2 import Predictor, UserError, get_config
from uniondet_d2.benchmark.random_weights import lifelike_model
from uniondet_d2.runtime.export import export_onnx

SMALL = ["MODEL.UNIONDET.SHORT_EDGE", "320", "MODEL.UNIONDET.PRECISION", "fp32"]


@pytest.mark.filterwarnings("ignore:.*untrained")
@pytest.mark.parametrize("name", ["V-COCO/uniondet_R_50_FPN", "V-COCO/points_R_50_FPN"])
def test_one_export_equals_the_model_at_every_size(tmp_path, name):
    model = lifelike_model(tiny_config(name, MODEL__UNIONDET__SCORE_THRESH=0), noise_photo())
    model.network.detector.retinanet.head.cls_score.bias.data += 1
    export_onnx(model, tmp_path / "model.onnx")
    exported = Predictor(get_config(tmp_path / "model.onnx"))
    assert exported.vocabulary == model.vocabulary
    for size in [(128, 128), (128, 301), (700, 128)]:  # Sizes that need no resizing, whose rounding differs.
        photo = noise_photo(*size)
        found, (expected,) = exported(photo), model([{"image": torch.from_numpy(photo).permute(2, 0, 1)}])
        assert_same(found, expected)
    assert exported(noise_photo(1, 1))["instances"].image_size == (1, 1)


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "model.onnx"
    assert main(["export", "--output", str(path), "--opts", *SMALL]) == 0
    return path


def best_pair(predictor):
    rows = predictor(ROOT / "demo/football.jpg")["interactions"].to_records()
    return next(row for row in rows if row["action"] == "kick" and row["object_box"])


def test_the_shipped_export_gives_the_same_triplet(shipped):
    found, expected = best_pair(Predictor(get_config(shipped))), best_pair(Predictor(get_config(None, SMALL)))
    assert found["score"] == pytest.approx(expected["score"], abs=0.02)
    assert found["object_box"] == pytest.approx(expected["object_box"], abs=1)


def test_the_documented_example_runs(shipped, monkeypatch, capsys):
    monkeypatch.chdir(shipped.parent)
    shutil.copy(ROOT / "demo/football.jpg", "photo.jpg")
    exec(code_block("docs/export.md", "python"), {})
    assert "person kick sports ball" in capsys.readouterr().out


def test_an_export_looks_at_any_number_of_people(shipped):
    photo = cv2.imread(str(ROOT / "demo/football.jpg"))
    pair = cv2.hconcat([photo[:, 50:480], photo[:, 50:480][:, ::-1]])
    faint = ["MODEL.UNIONDET.SCORE_THRESH", 0.2]
    exported, model = Predictor(get_config(shipped, faint)), Predictor(get_config(None, [*SMALL, *faint]))
    found, expected = (each(pair)["interactions"] for each in (exported, model))
    assert len(set(expected.person_indices.tolist())) >= 2
    assert found.scores[:3].tolist() == pytest.approx(expected.scores[:3].tolist(), abs=0.03)
    assert len(exported(photo[280:, 330:400])["interactions"]) == 0


def test_an_export_is_not_replaced_silently(shipped, capsys):
    assert main(["export", "--output", str(shipped)]) == 1
    assert "--overwrite" in capsys.readouterr().err


def test_another_file_is_named(tmp_path):
    (tmp_path / "bad.onnx").write_text("no model")
    with pytest.raises(UserError, match="not a readable ONNX file"):
        Predictor(get_config(tmp_path / "bad.onnx"))


def test_typed_actions_keep_their_names_in_an_int8_export(tmp_path):
    words = ["export", "--actions", "Kick: Ball", "use: camera", "--int8", str(ROOT / "demo")]
    assert main([*words, "--output", str(tmp_path / "typed.onnx"), "--opts", *SMALL]) == 0
    assert (tmp_path / "typed.onnx").stat().st_size < 160e6  # In fp32 it would be 540 MB.
    predictor = Predictor(get_config(tmp_path / "typed.onnx"))
    found = [predictor(ROOT / "demo" / name)["interactions"].to_records() for name in ("football.jpg", "cameraman.png")]
    assert [[(row["action"], row["object"], bool(row["object_box"])) for row in rows] for rows in found] == [
        [("Kick", "Ball", True)],
        [("use", "camera", False)],
    ]
    assert len(predictor(noise_photo(1, 1))["interactions"]) == 0
