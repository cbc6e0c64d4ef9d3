from setuptools import find_packages, setup

# configs/ and demo/ stay at the top, where detectron2 users look for them, and ship inside the package.
setup(
    packages=[*find_packages(include=["uniondet_d2*", "uniondet_cli*"]), "uniondet_d2.configs", "uniondet_d2.demo"],
    package_dir={"uniondet_d2.configs": "configs", "uniondet_d2.demo": "demo"},
    package_data={
        "uniondet_d2": ["py.typed", "weights/*", "**/*.json", "**/*.txt", "**/*.html", "**/*.safetensors"],
        "uniondet_d2.configs": ["**/*.yaml"],
        "uniondet_d2.demo": ["*"],
    },
)
