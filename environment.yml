# The CPU environment. `make GPU=1` swaps the two cpu builds for CUDA ones.
name: uniondet
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - detectron2=0.6=cpu*
  - pytorch=2.10=cpu*
  - torchvision
  - av
  - huggingface_hub>=1.3
  - matplotlib-base
  - onnx
  - onnxruntime
  - orjson
  - py-opencv
  - safetensors
  - scikit-image
  - scikit-learn
  - scipy
  - tensorboard
  - tokenizers
  - tqdm
  - transformers>=5
  # The baselines of the benchmark and the tests
  - sentencepiece
  - timm
  # Development
  - mypy
  - pip
  - pytest
  - ruff
  - setuptools
  - uv
