# The one-pass model, which has the least delay. docs/model-card.md describes its data sets.
_BASE_: ../Base-UnionDet-DETR.yaml
MODEL:
  WEIGHTS: uniondet://weights/vcoco_detr_R_50.pth
  UNIONDET:
    SCORE_THRESH: 0.6
DATASETS:
  TRAIN: ("vcoco_minitrain",)
  TEST: ("vcoco_minival",)
  LAYOUT: ("vcoco_trainval",)
OUTPUT_DIR: output/vcoco_uniondet_detr_R_50
