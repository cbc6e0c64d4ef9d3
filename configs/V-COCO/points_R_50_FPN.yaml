# The sports paper's interaction points in place of union boxes, on RetinaNet.
_BASE_: uniondet_R_50_FPN.yaml
MODEL:
  UNIONDET:
    SCORE_THRESH: 0.2
    HEAD:
      NAME: InteractionPointHead
      IN_FEATURES: [p5]
      MAX_REGIONS: 100
    SCORER:
      NAME: PointGrouping
SOLVER:
  BASE_LR: 0.00025
OUTPUT_DIR: output/vcoco_points_R_50_FPN
