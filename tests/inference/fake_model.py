"""A model whose answer can be worked out by hand. As a script, it is `uniondet` with this model."""

import os
import sys
import threading
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from detectron2.structures import Boxes, Instances

from uniondet_cli import main
from uniondet_d2.inference import predictor
from uniondet_d2.structures import Interactions, Role, Vocabulary
from uniondet_d2.video.writer import video_writer


class FakeModel:
    """A person in the left half kicks a ball in the right half; the score is the first blue value / 255."""

    vocabulary = Vocabulary(("person", "sports ball"), ("kick",), (Role("kick", "obj"),))
    device = torch.device("cpu")

    def __init__(self):
        self.batches = []
        self.score_thresh = 0.0

    def load(self, cfg):
        self.score_thresh = cfg.MODEL.UNIONDET.SCORE_THRESH
        return self

    def __call__(self, inputs):
        self.batches.append([int(photo["image"][0, 0, 0]) for photo in inputs])
        return [self._predict(photo) for photo in inputs]

    @property
    def seen(self):
        return [shade for batch in self.batches for shade in batch]

    def _predict(self, photo):
        height = photo["height"]
        width = photo["width"]
        assert photo["image"].shape == (3, height, width) and photo["image"].dtype == torch.uint8
        boxes = Boxes(torch.tensor([[0, 0, width / 2, height], [width / 2, 0, width, height]]))
        instances = Instances((height, width), pred_boxes=boxes, pred_classes=torch.tensor([0, 1]))
        scores = torch.full((2,), int(photo["image"][0, 0, 0]) / 255)
        # The first row is the pair, and the second is the person's own action.
        people = torch.tensor([0, 0])
        objects = torch.tensor([1, -1])
        actions = torch.tensor([0, 0])
        roles = torch.tensor([0, -1])
        found = Interactions(instances, self.vocabulary, people, objects, actions, roles, scores)
        return {"instances": instances, "interactions": found[scores >= self.score_thresh]}


class WatchedModel(FakeModel):
    """For another process: writes its photos' shades to the folder $SEEN, and stalls after $STALL_AFTER photos."""

    def __call__(self, inputs):
        if len(self.seen) >= int(os.environ.get("STALL_AFTER", 10**9)):
            threading.Event().wait()
        outputs = super().__call__(inputs)
        Path(os.environ["SEEN"], str(os.getpid())).write_text(" ".join(map(str, self.seen)))
        time.sleep(0.02)
        return outputs


def plain(shade, height=48, width=64):
    return np.full((height, width, 3), shade, np.uint8)


def save_photo(path, shade, height=48, width=64):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, plain(shade, height, width))[1])
    return path


def save_video(path, shades, fps=10):
    with video_writer(path, fps) as write:
        for number, shade in enumerate(shades):
            write(plain(shade, 96, 128), number / fps)
    return path


# A process that multiprocessing spawns imports this file as __mp_main__, and needs the fake model too.
if __name__ in ("__main__", "__mp_main__"):
    predictor.load_model = WatchedModel().load
if __name__ == "__main__":
    sys.exit(main())
