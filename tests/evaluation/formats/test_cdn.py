import numpy as np
import pytest

from tests.data.samples import hico_name, save, save_fredzzhang_hico
from uniondet_d2 import UserError
from uniondet_d2.data import load_dataset
from uniondet_d2.evaluation import score_file

SIT_ON_BENCH = 246


@pytest.mark.parametrize("number", [float, np.float32])
def test_a_python_literal_with_ids_from_0(tmp_path, number):
    labels = save_fredzzhang_hico(tmp_path / "a.json", {hico_name(1): [(SIT_ON_BENCH, [1, 1, 20, 40], [9, 9, 50, 50])]})
    boxes = [
        {"bbox": [*map(number, (0, 0, 20, 40))], "category_id": 0},
        {"bbox": [*map(number, (8, 8, 50, 50))], "category_id": 13},
    ]
    pair = {"subject_id": 0, "object_id": 1, "category_id": 87, "score": number(0.5)}
    entry = {"filename": hico_name(1), "predictions": boxes, "hoi_prediction": [pair]}
    literal = str({"preds": [entry], "gts": [{"annotations": np.ones(2)}]})
    results = score_file(save(tmp_path / "results.json", literal), load_dataset(labels))
    assert results.per_class["default"]["sit_on bench"] == 100
    assert results.detections.object_boxes.tolist() == [[8, 8, 50, 50]]

    with pytest.raises(UserError, match="plain lists and numbers"):
        score_file(save(tmp_path / "results.json", "{'preds': [open('x')]}"), load_dataset(labels))
