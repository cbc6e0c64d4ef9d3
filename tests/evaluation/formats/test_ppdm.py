from tests.data.samples import RIDE_BICYCLE, hico_name, save, save_fredzzhang_hico, save_vcoco, vcoco_name


def predictions(path, name, verb, target=1):
    boxes = [{"bbox": [0, 0, 1, 1], "category_id": 1}, {"bbox": [4, 4, 5, 5], "category_id": 2}]
    rows = [{"subject_id": 0, "object_id": target, "category_id": verb, "score": 0.5}]
    return save(path / "found.json", [{"file_name": name, "predictions": boxes, "hoi_prediction": rows}])


def test_the_pixel_base_is_asked_for_and_matters(tmp_path, evaluate):
    dataset = save_fredzzhang_hico(tmp_path / "set.json", {hico_name(1): [(RIDE_BICYCLE, [1, 1, 2, 2], [5, 5, 6, 6])]})
    found = predictions(tmp_path, hico_name(1), 77)
    assert "give --pixel-base" in evaluate(found, dataset)
    assert evaluate(found, dataset, "--pixel-base", 0)["summary"]["mAP_full"] == 100
    assert evaluate(found, dataset, "--pixel-base", "continuous")["summary"]["mAP_full"] == 0
    assert "dangling index" in evaluate(predictions(tmp_path, hico_name(1), 77, 2), dataset, "--pixel-base", 0)


def test_vcoco_needs_the_verb_order_too(tmp_path, evaluate):
    dataset = save_vcoco(tmp_path, "x", {7: [(1, 1, [0, 0, 2, 2]), (2, 2, [4, 4, 2, 2])]}, {1: {"ride": [2]}})
    found = predictions(tmp_path, vcoco_name(7), 5)
    assert "give --verb-order" in evaluate(found, dataset, "--pixel-base", 0)
    assert evaluate(found, dataset, "--pixel-base", 0, "--verb-order", "vcoco_ppdm")["summary"]["AP_role1"] == 100
