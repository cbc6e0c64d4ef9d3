"""Painted photos, and stand-ins for the two downloaded networks, so that these tests need no data."""

import cv2
import numpy as np
import pytest
import torch

from uniondet_d2.sports import backbone
from uniondet_d2.sports.scene import SceneDetections, SceneReader

PERSON, BALL = [25, 10, 95, 150], [98, 30, 116, 48]
FIELDS = {"lawn_bowls": (40, 160, 40), "water_polo": (200, 110, 30), "squash": (230, 230, 230), "none": (20, 20, 20)}


@pytest.fixture
def figure():
    """A standing figure with its arms out, in a 160 x 120 mask."""
    mask = np.zeros((160, 120), np.uint8)
    cv2.circle(mask, (60, 22), 11, 1, -1)
    cv2.line(mask, (60, 44), (60, 80), 1, 24)
    for side in (-1, 1):
        cv2.line(mask, (60, 42), (60 + 31 * side, 70), 1, 7)
        cv2.line(mask, (60 + 6 * side, 85), (60 + 18 * side, 144), 1, 10)
    return mask > 0


@pytest.fixture
def paint(figure):
    def painted(sport="lawn_bowls", seed=0):
        photo = np.full((160, 120, 3), FIELDS[sport], np.uint8)
        photo[figure] = (30, 30, 220)
        cv2.circle(photo, (107, 39), 8, (0, 230, 255), -1)
        return cv2.add(photo, np.random.default_rng(seed).integers(0, 12, photo.shape, np.uint8))

    return painted


@pytest.fixture
def make_folder(tmp_path, paint):
    """Takes {relative folder: (sport, seeds)} and writes a photo for each seed."""

    def made(name, folders, suffix=".png"):
        for folder, (sport, seeds) in folders.items():
            (tmp_path / name / folder).mkdir(parents=True, exist_ok=True)
            for seed in seeds:
                cv2.imwrite(str(tmp_path / name / folder / f"image{seed:02}{suffix}"), paint(sport, seed))
        return tmp_path / name

    return made


@pytest.fixture
def detections(monkeypatch):
    """What the stand-in detector finds in every photo; tests may change the list."""
    found = [("person", 0.9, PERSON), ("sports ball", 0.8, BALL)]
    row = {"action": "hit", "object": "sports ball", "score": 0.7, "person_box": PERSON, "object_box": BALL}

    def detect(self, photo):
        names, scores, boxes = (np.array([entry[column] for entry in found]) for column in range(3))
        return SceneDetections(
            boxes.reshape(-1, 4).astype(np.float32), scores, names.astype(str), [row] if found else []
        )

    monkeypatch.setattr(SceneReader, "detect", detect)
    return found


@pytest.fixture
def networks(monkeypatch, detections):
    """The stand-in backbone's tokens are random waves of each patch's colour, so that like colours are alike."""
    waves = 4 * torch.randn(3, backbone.WIDTH, generator=torch.Generator().manual_seed(0))

    def block_tokens(bgr):
        colours = torch.nn.functional.avg_pool2d(torch.tensor(bgr).permute(2, 0, 1) / 255, backbone.PATCH).flatten(1).T
        return (torch.cat([colours.mean(0, keepdim=True), colours]) @ waves).cos().expand(12, -1, -1)

    monkeypatch.setattr(backbone, "block_tokens", block_tokens)
