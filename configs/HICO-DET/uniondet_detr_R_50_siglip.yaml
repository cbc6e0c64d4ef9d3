# HICO-DET's 600 classes, from a prior fitted on its training labels and from SigLIP. It has seen none of its photos.
_BASE_: ../Base-UnionDet-DETR.yaml
MODEL:
  WEIGHTS: uniondet://weights/pairing_prior.pth
  UNIONDET:
    SHORT_EDGE: 704
    VOCABULARY: hico_det_train
    SCORE_THRESH: 0.5
    HEAD:
      NAME: ""
    SCORER:
      NAME: PhraseScorer
INPUT:
  MAX_SIZE_TEST: 1216
DATASETS:
  TEST: ("hico_det_test",)
OUTPUT_DIR: output/hico_uniondet_detr_R_50_siglip
