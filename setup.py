"""Packaging. configs/, demo/ and train_net.py stay at the top, as in a detectron2 project, and ship in the package."""

from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py


class BuildWithTrainNet(build_py):
    """Also copies train_net.py into the package, where `uniondet train` finds it."""

    def run(self) -> None:
        """Build as usual, and then copy. An editable install runs the checkout's own file instead."""
        super().run()
        if not self.editable_mode:
            self.copy_file("train_net.py", str(Path(self.build_lib, "uniondet_d2", "train_net.py")))


setup(
    cmdclass={"build_py": BuildWithTrainNet},
    packages=[*find_packages(include=["uniondet_d2*", "uniondet_cli*"]), "uniondet_d2.configs", "uniondet_d2.demo"],
    package_dir={"uniondet_d2.configs": "configs", "uniondet_d2.demo": "demo"},
    package_data={
        "uniondet_d2": ["py.typed", "weights/*", "**/*.json", "**/*.txt", "**/*.html", "**/*.safetensors"],
        "uniondet_d2.configs": ["**/*.yaml"],
        "uniondet_d2.demo": ["*"],
    },
)
