"""Pretrained models from the Hugging Face hub or a local folder."""

from pathlib import Path

from .errors import UserError


def model_file(source: str, revision: str | None, name: str) -> str:
    """Find one file of a pretrained model, and download it if it is not in the cache yet.

    Args:
        source: a local folder, or a name on the hub such as "facebook/detr-resnet-50".
        revision: the commit on the hub; None for the newest.
        name: the file, such as "model.safetensors".

    Returns:
        The file's local path.

    Raises:
        UserError: if the folder lacks the file, or it cannot be downloaded.
    """
    if Path(source).is_dir():
        if not (Path(source) / name).is_file():
            raise UserError(f"the model folder {source} has no {name}")
        return str(Path(source) / name)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        # Looking in the cache first spares a request to the hub on every start.
        cached = try_to_load_from_cache(source, name, revision=revision)
        return cached if isinstance(cached, str) else hf_hub_download(source, name, revision=revision)
    except (OSError, ValueError) as error:
        raise UserError(
            f"{source} is not a folder, and its {name} could not be downloaded from huggingface.co "
            f"({type(error).__name__}); check the name and the connection"
        ) from error
