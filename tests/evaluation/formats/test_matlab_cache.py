import numpy as np
import pytest
from scipy.io import loadmat, savemat

from tests.data.samples import FEED_HORSE, RIDE_BICYCLE, hico_name, row, save_fredzzhang_hico, save_lines


@pytest.fixture
def dataset(tmp_path):
    pairs = {
        hico_name(1): [(FEED_HORSE, [1, 1, 2, 2], [5, 5, 6, 6])],
        hico_name(2): [(RIDE_BICYCLE, [1, 1, 2, 2], [5, 5, 6, 6])],
    }
    return save_fredzzhang_hico(tmp_path / "instances_test2015.json", pairs)


def test_the_export_has_the_official_files_and_scores_the_same(tmp_path, dataset, evaluate):
    rides = [
        row("ride", 0.5, [0, 0, 2, 2], [4, 4, 6, 6], "bicycle"),
        row("ride", 0.7, [0, 0, 9, 8], [4, 4, 6, 6], "bicycle"),
    ]
    found = save_lines(tmp_path / "found.jsonl", {hico_name(2): rides, hico_name(1): []})
    results = evaluate(found, dataset, "--export", tmp_path / "cache")
    cells = loadmat(tmp_path / "cache/detections_02.mat")["all_boxes"]  # The bicycle has the classes 11 to 24.
    assert cells.shape == (14, 2) and sum(cell.size for cell in cells.flat) == 18
    assert cells[RIDE_BICYCLE - 11, 1].tolist() == [[0, 0, 1, 1, 4, 4, 5, 5, 0.5], [0, 0, 8, 7, 4, 4, 5, 5, 0.7]]
    assert evaluate(tmp_path / "cache", dataset) == results
    assert results["summary"]["mAP_full"] == 25
    assert "is an input" in evaluate(tmp_path / "cache", dataset, "--export", tmp_path / "cache")
    assert "14 classes, not 600" in evaluate(tmp_path / "cache/detections_02.mat", dataset)


def test_one_file_of_600_rows(tmp_path, dataset, evaluate):
    cells = np.empty((600, 3), object)
    cells.fill(np.zeros((0, 0)))
    cells[FEED_HORSE - 1, 0] = np.float32([[0, 0, 1, 1, 4, 4, 5, 5, 0.5]])
    savemat(tmp_path / "detections.mat", {"all_boxes": cells[:, :2]})
    assert evaluate(tmp_path / "detections.mat", dataset)["default"]["feed horse"] == 100
    savemat(tmp_path / "detections.mat", {"all_boxes": cells})
    assert "is this the right split?" in evaluate(tmp_path, dataset)
