# Small heads on frozen DETR R50, which train in minutes on a CPU.
# uniondet_d2/config/defaults.py explains this project's keys. The comments here give the reasons for the values.
MODEL:
  META_ARCHITECTURE: UnionDet
  FPN:
    OUT_CHANNELS: 64  # Of the small pyramid that is built on DETR's encoder for the head.
  ANCHOR_GENERATOR:
    OFFSET: 0.5  # The union anchors lie on the centres of their cells.
  UNIONDET:
    SHORT_EDGE: 512
    SIZE_STEP: 64  # This DETR takes no padding, so photos are stretched to whole cells.
    CACHE:
      ENABLED: True
    DETECTOR:
      NAME: DetrDetector
    HEAD:
      IN_FEATURES: [p5, p6]
      CONV_DIM: 64
      NUM_CONVS: 2
    UNION:
      FOREGROUND_FOCAL_LOSS: False  # The plain focal loss in place of Eq. 4.
      ANCHOR_SIZES: [[100, 145, 210], [290, 400, 540]]
    SCORER:
      NAME: LearnedScorer
      WIDTH: 128  # Of the instance actions, which only the papers' scorers have.
      DROPOUT: 0.2
INPUT:
  MIN_SIZE_TRAIN: (512,)  # One size, so that the cache needs only a photo and its mirror image.
  MAX_SIZE_TRAIN: 896
  MIN_SIZE_TEST: 0  # The model resizes, to SHORT_EDGE.
  MAX_SIZE_TEST: 896
DATALOADER:
  NUM_WORKERS: 0
SOLVER:  # AdamW
  BASE_LR: 0.003
  WEIGHT_DECAY: 0.05
  IMS_PER_BATCH: 8
  REFERENCE_WORLD_SIZE: 1  # More processes scale the batch, the rate and the schedule.
  LR_SCHEDULER_NAME: WarmupCosineLR
  WARMUP_ITERS: 50
  MAX_ITER: 1000
  CHECKPOINT_PERIOD: 250
SEED: 0
VIS_PERIOD: 250
VERSION: 2
