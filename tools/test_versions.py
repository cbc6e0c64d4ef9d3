"""Run the tests on the oldest or the newest releases from PyPI that pyproject.toml allows."""

import argparse
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).parents[1]
# For each end of the ranges: Python's version, and what uv calls that choice among the releases.
ENDS = {"oldest": ("3.11", "lowest-direct"), "newest": ("3.13", "highest")}
# What detectron2 and the tests need beside the package. These are always the newest that fit.
COMPANIONS = (
    *("cloudpickle", "fvcore", "hydra-core", "iopath<0.1.10", "pycocotools", "termcolor", "yacs"),
    *("pip", "pytest", "sentencepiece", "setuptools"),
)
# detectron2's compiled part fits only the Python and the torch that it was built for. It holds operators for rotated
# boxes and deformable convolutions, which this project never calls, and what the log says about the build.
COMPILED_PART = """
def get_compiler_version():
    return "none"

def get_cuda_version():
    return "none"

def has_cuda():
    return False
"""


def build_environment(end: str) -> Path:
    """Install the package into a new environment under build/.

    Args:
        end: a key of `ENDS`.

    Returns:
        The environment's Python.
    """
    python_version, resolution = ENDS[end]
    folder = ROOT / "build" / end
    python = folder / "bin" / "python"
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))))
    shutil.rmtree(folder, ignore_errors=True)
    channel = ("--override-channels", "--channel", "conda-forge")
    _run(conda, "create", "--yes", "--quiet", "--prefix", folder, *channel, f"python={python_version}")
    install = (Path(sys.executable).with_name("uv"), "pip", "install", "--python", python)
    _run(*install, "--resolution", resolution, "--editable", f"{ROOT}[benchmark,opencv]")
    _run(*install, *COMPANIONS)
    _copy_detectron2(folder / "lib" / f"python{python_version}" / "site-packages")
    return python


def _copy_detectron2(site_packages: Path) -> None:
    """Take detectron2, which is not on PyPI, from the environment that runs this script."""
    spec = find_spec("detectron2")
    assert spec is not None and spec.origin is not None
    copy = site_packages / "detectron2"
    shutil.copytree(Path(spec.origin).parent, copy, ignore=shutil.ignore_patterns("_C.*", "__pycache__"))
    (copy / "_C.py").write_text(COMPILED_PART)


def _run(*words: str | Path) -> None:
    subprocess.run(words, cwd=ROOT, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ends", nargs="+", choices=list(ENDS))
    failed = []
    for end in parser.parse_args().ends:
        if subprocess.run([build_environment(end), "-m", "pytest", "-q"], cwd=ROOT).returncode:
            failed.append(end)
    sys.exit(f"The tests fail on: {', '.join(failed)}" if failed else 0)
