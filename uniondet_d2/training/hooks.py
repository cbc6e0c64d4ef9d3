"""What the trainer does between steps."""

import torch
from detectron2.config import CfgNode
from detectron2.engine import HookBase

from ..data import get_records
from ..data.mapper import map_for_testing
from ..visualization import draw_interactions


class PredictionPictures(HookBase):
    """Shows the model's best interactions on a few training photos in TensorBoard.

    Args:
        cfg: gives VIS_PERIOD, the steps between pictures. The photos are from the first set in DATASETS.TRAIN.
        photos: how many photos are shown.
        rows: how many interactions are drawn on each.
    """

    def __init__(self, cfg: CfgNode, photos: int = 2, rows: int = 6) -> None:
        records = get_records(cfg.DATASETS.TRAIN[0])
        self._records = records[:: max(1, len(records) // photos)][:photos]
        self._period = cfg.VIS_PERIOD
        self._rows = rows

    def after_step(self) -> None:
        """Draw the pictures if a period has just ended."""
        if (self.trainer.iter + 1) % self._period:
            return
        model = self.trainer.uniondet
        inputs = [map_for_testing(record) for record in self._records]
        with model.predicting_everything():
            outputs = model(inputs)
        for index, (entry, output) in enumerate(zip(inputs, outputs, strict=True)):
            rows = output["interactions"][: self._rows].to_records()
            bgr = draw_interactions(entry["image"].permute(1, 2, 0).numpy(), rows)
            rgb_channels_first = torch.from_numpy(bgr).permute(2, 0, 1).flip(0)
            self.trainer.storage.put_image(f"predictions/{index}", rgb_channels_first)
