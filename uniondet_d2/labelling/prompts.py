"""The sentences that SigLIP compares a crop with. Where a function gives several, their embeddings are averaged."""

from ..structures import name_key
from .actions import gerund


def action_prompts(action: str, object_name: str | None = None) -> tuple[str, ...]:
    """Describe a person who does an action.

    Args:
        action: its name in the vocabulary, such as "ride".
        object_name: the class of the object that it is done to, or None for the action alone.

    Returns:
        One or more sentences, such as "a photo of a person riding a horse."
    """
    doing = gerund(action)
    if object_name is None:
        return (f"a photo of a person {doing}.", f"someone is {doing}")
    return (f"a photo of a person {doing} a {_as_words(object_name)}.",)


def negative_prompts(object_name: str | None = None) -> tuple[str, ...]:
    """Describe a person who does nothing in particular, as the baseline for an action's prompts.

    Args:
        object_name: the class of an object that the person is merely near. With it, a crop earns nothing just for
            showing that object.

    Returns:
        One sentence, such as "a photo of a person near a horse."
    """
    if object_name is None:
        return ("a photo of a person.",)
    return (f"a photo of a person near a {_as_words(object_name)}.",)


def _as_words(name: str) -> str:
    return name_key(name).replace("_", " ")
