# The paper's model on V-COCO, with the detector frozen.
_BASE_: ../Base-UnionDet-RetinaNet.yaml
MODEL:
  UNIONDET:
    OBJECTS_PER_ROLE: 1  # A V-COCO role holds at most one object.
DATASETS:
  TRAIN: ("vcoco_trainval",)
  TEST: ("vcoco_test",)
OUTPUT_DIR: output/vcoco_uniondet_R_50_FPN
