# The paper's model on detectron2's RetinaNet R50-FPN.
# uniondet_d2/config/defaults.py explains this project's keys, whose defaults are the paper's.
MODEL:
  META_ARCHITECTURE: UnionDet
  WEIGHTS: detectron2://COCO-Detection/retinanet_R_50_FPN_3x/190397829/model_final_5bd44e.pkl
  BACKBONE:
    NAME: build_retinanet_resnet_fpn_backbone
  RESNETS:
    OUT_FEATURES: [res3, res4, res5]
  FPN:
    IN_FEATURES: [res3, res4, res5]
  ANCHOR_GENERATOR:
    NAME: GridAnchorGenerator  # detectron2's anchors, without the warning that its own generator prints.
    SIZES:  # 32 * 2 ** (k / 3)
      - [32, 40.31747359663594, 50.79683366298238]
      - [64, 80.63494719327188, 101.59366732596476]
      - [128, 161.26989438654377, 203.18733465192952]
      - [256, 322.53978877308754, 406.37466930385904]
      - [512, 645.0795775461751, 812.7493386077181]
  RETINANET:
    SMOOTH_L1_LOSS_BETA: 0.0
  UNIONDET:
    SCORE_THRESH: 0.9  # Eq. 6 is a sum in [0, 4], not a probability.
INPUT:
  MIN_SIZE_TRAIN: (640, 672, 704, 736, 768, 800)
  MIN_SIZE_TEST: 0  # The model resizes, to MODEL.UNIONDET.SHORT_EDGE.
SOLVER:  # AdamW
  BASE_LR: 0.00001
  IMS_PER_BATCH: 8
  REFERENCE_WORLD_SIZE: 1  # More processes scale the batch, the rate and the schedule.
  WARMUP_ITERS: 500
  STEPS: ()
  MAX_ITER: 60000
VIS_PERIOD: 1000
VERSION: 2
