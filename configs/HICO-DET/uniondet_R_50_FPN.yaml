# The paper's model on HICO-DET, with the detector fine-tuned.
_BASE_: ../Base-UnionDet-RetinaNet.yaml
MODEL:
  UNIONDET:
    DETECTOR:
      FREEZE: False
DATASETS:
  TRAIN: ("hico_det_train",)
  TEST: ("hico_det_test",)
SOLVER:
  MAX_ITER: 150000
OUTPUT_DIR: output/hico_uniondet_R_50_FPN
