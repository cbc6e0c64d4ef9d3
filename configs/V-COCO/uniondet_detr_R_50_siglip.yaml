# The default model: the one-pass model, and SigLIP on each person. docs/model-card.md describes its data sets.
_BASE_: uniondet_detr_R_50.yaml
MODEL:
  WEIGHTS: uniondet://weights/vcoco_detr_R_50_siglip.pth
  UNIONDET:
    SHORT_EDGE: 704  # DETR finds more small objects than at the 512 pixels that the heads are trained on.
    SCORER:
      NAME: SiglipScorer
INPUT:
  MAX_SIZE_TEST: 1216
OUTPUT_DIR: output/vcoco_uniondet_detr_R_50_siglip
