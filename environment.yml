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
  - huggingface_hub
  - matplotlib-base
  - orjson
  - py-opencv
  - safetensors
  - scikit-image
  - scikit-learn
  - scipy
  - sentencepiece
  - tensorboard
  - tqdm
  - transformers>=5
  # Export, and the benchmark's baseline
  - onnx
  - onnxruntime
  - timm
  # Development
  - mypy
  - pip
  - pytest
  - ruff
  - setuptools
