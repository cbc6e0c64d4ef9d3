import collections
import math
import os
import pickle

import numpy as np
import pytest

from tests.data.samples import row, save_lines, save_vcoco, vcoco_name


class CacheTemplate(collections.defaultdict):
    """As the dict subclass that UPT pickles."""


@pytest.fixture
def dataset(tmp_path):
    boxes = {7: [(1, 1, [20, 0, 2, 2]), (2, 47, [40, 40, 2, 2]), (3, 1, [50, 0, 20, 20])]}
    return save_vcoco(tmp_path, "x", boxes, {1: {"hold": [2], "cut": [0, 2]}, 3: {"point": [0]}})


def test_the_export_is_what_the_official_script_needs_and_scores_the_same(tmp_path, dataset, evaluate):
    person = [20, 0, 22, 2]
    rows = [
        row("hold", 0.9, person),
        row("hold", 0.8, person, [40, 40, 42, 42]),
        row("hold", 0.7, person, role="agent"),
    ]
    results = evaluate(
        save_lines(tmp_path / "found.jsonl", {vcoco_name(7): rows}), dataset, "--export", tmp_path / "a.pkl"
    )
    entries = pickle.loads((tmp_path / "a.pkl").read_bytes())
    assert all(type(entry) is dict and len(entry) == 53 for entry in entries)
    assert (entries[0]["image_id"], entries[0]["person_box"], entries[0]["hold_agent"]) == (7, [20, 0, 21, 1], 0.7)
    assert [entry["hold_obj"] for entry in entries[:2]] == [[0, 0, 0, 0, 0.9], [40, 40, 41, 41, 0.8]]
    for key in entries[0].keys() - {"image_id", "person_box"}:  # The script fails on a class without detections.
        assert not all(math.isnan(np.ravel(entry[key])[-1]) for entry in entries)
    assert evaluate(tmp_path / "a.pkl", dataset) == results
    assert results["role_scenario1"]["hold_obj"] == 50 and results["role_scenario1"]["point_instr"] == 0


@pytest.mark.parametrize("protocol", [0, 2, 4, 5])
@pytest.mark.parametrize("kind", [dict, collections.OrderedDict, CacheTemplate])
def test_other_programs_pickles(tmp_path, dataset, evaluate, protocol, kind):
    entry = kind()
    entry.update(image_id=np.int64(7), person_box=np.float32([20, 0, 21, 1]), hold_agent=np.float32(0.5))
    entry.update(
        hold_obj=np.array([40, 40, 41, 41, 0.0], ">f8"), cut_instr=[math.nan] * 4 + [0.3], cut_agent=np.ones(1)
    )
    entry.update(cut_obj=np.array([40, 40, 41, 41, math.nan]))
    (tmp_path / "a.pkl").write_bytes(pickle.dumps([entry], protocol))
    results = evaluate(tmp_path / "a.pkl", dataset)
    assert [results["role_scenario1"][name] for name in ("hold_obj", "cut_instr", "cut_obj")] == [100, 100, 0]
    assert (results["agent"]["hold"], results["agent"]["cut"]) == (100, 100)


def test_a_pickle_never_runs_code(tmp_path, dataset, evaluate):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "a.pkl").write_bytes(pickle.dumps([MakesAFolder()]))
    assert "mkdir, which is not run" in evaluate(tmp_path / "a.pkl", dataset)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pickle.dumps([{"image_id": 8, "person_box": [0, 0, 1, 1]}]), "entry 0: photo 8 is not in vcoco_x.json"),
        (pickle.dumps([{"image_id": 7, "person_box": [0, 0, 1, 1], "fly_agent": 1}]), "unknown action"),
        (pickle.dumps([{"image_id": 7}])[:-4], "not a whole pickle"),
        (pickle.dumps([np.array([{}])]), "not of numbers"),
        (pickle.dumps({}), "one list of dicts"),
    ],
)
def test_faults(tmp_path, dataset, evaluate, content, cause):
    (tmp_path / "a.pkl").write_bytes(content)
    assert cause in evaluate(tmp_path / "a.pkl", dataset)
