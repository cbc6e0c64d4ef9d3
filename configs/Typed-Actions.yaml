# What typed actions change in a config with SigLIP. `get_config(actions=...)` and `--actions` merge this.
MODEL:
  WEIGHTS: uniondet://weights/pairing_prior.pth
  UNIONDET:
    SCORE_THRESH: 0.5
    HEAD:
      NAME: ""
    SCORER:
      NAME: PhraseScorer
VERSION: 2
