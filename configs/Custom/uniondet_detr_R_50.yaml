# Your own actions on COCO's objects, fine-tuned from the one-pass model. Set DATASETS.TRAIN to your file.
_BASE_: ../Base-UnionDet-DETR.yaml
MODEL:
  WEIGHTS: uniondet://weights/vcoco_detr_R_50.pth
DATALOADER:
  REPEAT_THRESHOLD: 1.0  # A new action is often in few of the photos.
OUTPUT_DIR: output/custom_uniondet_detr_R_50
