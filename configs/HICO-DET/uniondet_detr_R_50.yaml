# The one-pass design on HICO-DET. It comes without trained heads.
_BASE_: ../Base-UnionDet-DETR.yaml
DATASETS:
  TRAIN: ("hico_det_train",)
  TEST: ("hico_det_test",)
SOLVER:
  MAX_ITER: 50000
  CHECKPOINT_PERIOD: 5000
OUTPUT_DIR: output/hico_uniondet_detr_R_50
