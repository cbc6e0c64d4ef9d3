# The sports paper's interaction points in place of union boxes, on DETR.
_BASE_: uniondet_detr_R_50.yaml
MODEL:
  WEIGHTS: ""
  UNIONDET:
    SCORE_THRESH: 0.2
    OBJECTS_PER_ROLE: 1
    HEAD:
      NAME: InteractionPointHead
      IN_FEATURES: [p5]
      MAX_REGIONS: 100
    POINTS:
      STRIDE: 16
    SCORER:
      NAME: PointGrouping
OUTPUT_DIR: output/vcoco_points_detr_R_50
