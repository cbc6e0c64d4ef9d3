from setuptools import find_packages, setup

# configs/ stays at the top, where detectron2 users look for it, and ships inside the package.
setup(
    packages=[*find_packages(include=["uniondet_d2*", "uniondet_cli*"]), "uniondet_d2.configs"],
    package_dir={"uniondet_d2.configs": "configs"},
    package_data={
        "uniondet_d2": ["py.typed", "weights/*", "**/*.json", "**/*.txt", "**/*.html", "**/*.safetensors"],
        "uniondet_d2.configs": ["**/*.yaml"],
    },
)
