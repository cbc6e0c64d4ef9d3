# Your own actions and objects: the detector is fine-tuned too. Set DATASETS.TRAIN to your file.
_BASE_: ../Base-UnionDet-RetinaNet.yaml
MODEL:
  UNIONDET:
    DETECTOR:
      FREEZE: False
SOLVER:
  BASE_LR: 0.00005
  MAX_ITER: 10000
  CHECKPOINT_PERIOD: 1000
OUTPUT_DIR: output/custom_uniondet_R_50_FPN
