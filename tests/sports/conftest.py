"""Painted photos, and stand-ins for the two downloaded networks, so that these tests need no data."""

import cv2
import numpy as np
import pytest
import torch

from uniondet_d2.sports import backbone
from uniondet_d2.sports.detections import SceneDetections
from uniondet_d2.sports.scene import SceneReader

# The XYXY boxes of what `paint` draws, and the BGR colour of each sport's field.
PERSON = [25, 10, 95, 150]
BALL = [98, 30, 116, 48]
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
    """Takes a sport and a seed for the noise, and paints the figure and a ball on that sport's field."""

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
        return SceneDetections(
            boxes=np.array([box for _, _, box in found], np.float32).reshape(-1, 4),
            scores=np.array([score for _, score, _ in found]),
            names=np.array([name for name, _, _ in found], str),
            interactions=[row] if found else [],
        )

    monkeypatch.setattr(SceneReader, "detect", detect)
    return found


@pytest.fixture
def networks(monkeypatch, detections):
    """The stand-in backbone's tokens are random waves of each patch's colour, so that like colours are alike."""
    waves = 4 * torch.randn(3, backbone.TOKEN_WIDTH, generator=torch.Generator().manual_seed(0))

    def layer_tokens(bgr):
        pixels = torch.tensor(bgr).permute(2, 0, 1) / 255
        patch_colours = torch.nn.functional.avg_pool2d(pixels, backbone.PATCH_SIZE).flatten(1).T
        mean_colour = patch_colours.mean(0, keepdim=True)  # It makes the class token.
        tokens = (torch.cat([mean_colour, patch_colours]) @ waves).cos()
        return tokens.expand(12, -1, -1)

    monkeypatch.setattr(backbone, "layer_tokens", layer_tokens)
