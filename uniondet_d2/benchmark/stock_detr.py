"""The baseline of the shipped model: DETR as the `transformers` library runs it."""

import numpy as np
import torch
from detectron2.config import CfgNode
from torch import Tensor

from ..structures.input_size import InputSize


class StockDetr:
    """The library's own image processor, model and post-processing. It finds boxes only.

    Args:
        cfg: names the DETR weights and the device, as it does for our model.
        input_size: that of our model, so that both work on photos of the same size.
    """

    def __init__(self, cfg: CfgNode, input_size: InputSize) -> None:
        from transformers import DetrForObjectDetection, DetrImageProcessor

        source = cfg.MODEL.UNIONDET.DETR.SOURCE
        revision = cfg.MODEL.UNIONDET.DETR.REVISION
        size = {"shortest_edge": input_size.short_edge, "longest_edge": input_size.long_edge}
        self._device = cfg.MODEL.DEVICE
        self._processor = DetrImageProcessor.from_pretrained(source, revision=revision, size=size)
        self._model = DetrForObjectDetection.from_pretrained(source, revision=revision).to(self._device)

    @torch.no_grad()
    def __call__(self, photo: np.ndarray) -> Tensor:
        """Detect the objects in one photo.

        Args:
            photo: (H, W, 3) uint8 BGR.

        Returns:
            (K, 4) XYXY boxes in the photo's pixels, on the host.
        """
        rgb = photo[:, :, ::-1].copy()
        inputs = self._processor(rgb, return_tensors="pt").to(self._device)
        outputs = self._model(**inputs)
        (detections,) = self._processor.post_process_object_detection(outputs, target_sizes=[photo.shape[:2]])
        return detections["boxes"].cpu()
