import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from detectron2.structures import Boxes, Instances

from tests.data.samples import PLAYER, RACKET, WALKER, save, tennis
from uniondet_d2.errors import UserError
from uniondet_d2.evaluation import build_evaluator
from uniondet_d2.structures import Interactions, Role, Vocabulary

# Another order, other spellings, named roles and one more action than the data set has.
MODEL = Vocabulary(("tennis_racket", "person"), ("Walk", "smile", "swing"), (Role("swing", "instr"),))
# Person, object, action, role, score. A wrong walker outranks the right one, so the mAP is (100 + 50) / 2.
ROWS = {1: [(0, 1, 2, 0, 0.9), (0, -1, 2, -1, 0.9), (0, -1, 0, -1, 0.8), (0, -1, 1, -1, 0.7)], 2: [(2, -1, 0, -1, 0.6)]}


def feed(evaluator, image_ids, rows=ROWS):
    for image_id in image_ids:
        boxes = Boxes(torch.tensor([PLAYER, RACKET, WALKER]))
        instances = Instances((80, 100), pred_boxes=boxes, pred_classes=torch.tensor([1, 0, 1]))
        *indices, scores = torch.tensor(rows[image_id]).reshape(-1, 5).T
        interactions = Interactions(instances, MODEL, *(column.long() for column in indices), scores)
        evaluator.process([{"image_id": image_id}], [{"interactions": interactions}])
    return evaluator.evaluate()


@pytest.fixture
def dataset(tmp_path):
    return save(tmp_path / "set.json", tennis())


def test_it_goes_by_name_and_writes_files_that_score_the_same(tmp_path, dataset, evaluate):
    assert feed(build_evaluator(dataset, tmp_path / "out"), [1, 2]) == {"hoi": {"mAP": 75}}
    written = json.loads((tmp_path / "out/results.json").read_text())
    assert "lacks them: smile" in written["notes"][0]
    assert evaluate(tmp_path / "out/detections.jsonl", dataset)["triplet"] == written["triplet"]


def test_a_subset_of_the_photos(dataset):
    evaluator = build_evaluator(dataset, image_ids=[2])
    assert feed(evaluator, [2]) == {"hoi": {"mAP": 100}}
    evaluator.reset()
    assert feed(evaluator, [2], {2: []}) == {"hoi": {"mAP": 0}}
    with pytest.raises(UserError, match="not among those scored"):
        feed(evaluator, [1])
    with pytest.raises(UserError, match="no photos with the ids 9"):
        build_evaluator(dataset, image_ids=[9])


def test_unseen_photos_and_foreign_models_are_errors(dataset):
    with pytest.raises(UserError, match="no output for 1 photos"):
        feed(build_evaluator(dataset), [1])
    with pytest.raises(UserError, match="lacks smile"):
        feed(build_evaluator(dataset), [1, 2], {1: ROWS[1][3:], 2: []})


def test_two_processes_count_each_photo_once(tmp_path, dataset):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, "-m", "tests.evaluation.test_evaluator", dataset, (tmp_path / "rendezvous").as_uri()]
    workers = [subprocess.Popen([*command, rank], env=environment, stdout=subprocess.PIPE, text=True) for rank in "01"]
    try:
        outputs = [json.loads(worker.communicate(timeout=240)[0].splitlines()[-1]) for worker in workers]
    finally:
        for worker in workers:
            worker.kill()
    assert outputs == [[{"hoi": {"mAP": 75}}] * 2, [{}] * 2]


if __name__ == "__main__":
    rank = int(sys.argv[3])
    torch.distributed.init_process_group("gloo", sys.argv[2], rank=rank, world_size=2)
    # First both see photo 1, as with a sampler that pads; then the main process sees nothing.
    results = [feed(build_evaluator(sys.argv[1]), image_ids[rank]) for image_ids in ([[1], [2, 1]], [[], [1, 2]])]
    torch.distributed.destroy_process_group()
    print(json.dumps(results))
