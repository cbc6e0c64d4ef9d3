from tests.data.samples import RIDE_BICYCLE, hico_name, save, save_fredzzhang_hico, save_vcoco, vcoco_name

RIDE_VERB_ID = 77  # Among HICO-DET's verbs.
VCOCO_PPDM_RIDE_ID = 5


def predictions(path, name, verb, object_index=1):
    boxes = [{"bbox": [0, 0, 1, 1], "category_id": 1}, {"bbox": [4, 4, 5, 5], "category_id": 2}]
    rows = [{"subject_id": 0, "object_id": object_index, "category_id": verb, "score": 0.5}]
    return save(path / "detections.json", [{"file_name": name, "predictions": boxes, "hoi_prediction": rows}])


def test_the_pixel_base_is_asked_for_and_matters(tmp_path, evaluate):
    dataset = save_fredzzhang_hico(tmp_path / "set.json", {hico_name(1): [(RIDE_BICYCLE, [1, 1, 2, 2], [5, 5, 6, 6])]})
    detections = predictions(tmp_path, hico_name(1), RIDE_VERB_ID)
    assert "give --pixel-base" in evaluate(detections, dataset)
    assert evaluate(detections, dataset, "--pixel-base", 0)["summary"]["mAP_full"] == 100
    assert evaluate(detections, dataset, "--pixel-base", "continuous")["summary"]["mAP_full"] == 0
    assert "dangling index" in evaluate(
        predictions(tmp_path, hico_name(1), RIDE_VERB_ID, 2), dataset, "--pixel-base", 0
    )


def test_vcoco_needs_the_verb_order_too(tmp_path, evaluate):
    dataset = save_vcoco(tmp_path, "x", {7: [(1, 1, [0, 0, 2, 2]), (2, 2, [4, 4, 2, 2])]}, {1: {"ride": [2]}})
    detections = predictions(tmp_path, vcoco_name(7), VCOCO_PPDM_RIDE_ID)
    assert "give --verb-order" in evaluate(detections, dataset, "--pixel-base", 0)
    assert evaluate(detections, dataset, "--pixel-base", 0, "--verb-order", "vcoco_ppdm")["summary"]["AP_role1"] == 100
