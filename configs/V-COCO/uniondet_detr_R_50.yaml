_BASE_: ../Base-UnionDet-DETR.yaml
MODEL:
  UNIONDET:
    OBJECTS_PER_ROLE: 3
DATASETS:
  TRAIN: ("vcoco_minitrain",)
  TEST: ("vcoco_minival",)
  LAYOUT: ("vcoco_trainval",)
OUTPUT_DIR: output/vcoco_uniondet_detr_R_50
