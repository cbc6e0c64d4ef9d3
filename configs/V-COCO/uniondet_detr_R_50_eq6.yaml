# The paper's losses and scoring on DETR, with no layout prior.
_BASE_: uniondet_detr_R_50.yaml
MODEL:
  WEIGHTS: ""
  UNIONDET:
    SCORE_THRESH: 0.9
    OBJECTS_PER_ROLE: 1
    UNION:
      FOREGROUND_FOCAL_LOSS: True
    SCORER:
      NAME: UnionScorer
OUTPUT_DIR: output/vcoco_uniondet_detr_R_50_eq6
