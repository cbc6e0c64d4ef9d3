"""Weights with a row per object, action or role, which carry over between vocabularies by name."""

from typing import TypeVar

from torch import Tensor, nn

from ..structures import Vocabulary

Module = TypeVar("Module", bound=nn.Module)


def by_name(module: Module, kind: str) -> Module:
    """Mark a module whose own weights have a row for each name of the vocabulary.

    A checkpoint with another vocabulary can then be loaded into it: the rows of the names that both have carry over.

    Args:
        module: such as a linear layer. The first dimension of each of its weights is the names in their order, once
            or repeated, as for each anchor. Its submodules are not marked.
        kind: which names: "objects", "actions" or "roles".

    Returns:
        The same module.
    """
    module.row_names = kind
    return module


def row_kinds(model: nn.Module) -> dict[str, str]:
    """Find the weights that `by_name` has marked.

    Args:
        model: it is searched with all of its submodules.

    Returns:
        "objects", "actions" or "roles" for each marked weight, by its key in the state dict.
    """
    kinds = {}
    for prefix, module in model.named_modules():
        if hasattr(module, "row_names"):
            for key, _ in module.named_parameters(prefix, recurse=False):
                kinds[key] = module.row_names
    return kinds


def carry_rows(stored: Tensor, fresh: Tensor, kind: str, source: Vocabulary, target: Vocabulary) -> Tensor:
    """Fit a checkpoint's weight to another vocabulary.

    Args:
        stored: the checkpoint's weight, with rows for the names of `source`.
        fresh: the model's weight, with rows for the names of `target`. It is not changed.
        kind: "objects", "actions" or "roles".
        source: the checkpoint's vocabulary.
        target: the model's vocabulary.

    Returns:
        A copy of `fresh` with the rows of `stored` for the names that both vocabularies have. If the shapes differ by
        more than the vocabularies explain, it is `stored` as it is, so that the caller reports the misfit.
    """
    source_keys = source.keys[kind]
    target_keys = target.keys[kind]
    if not source_keys or not target_keys:  # A vocabulary need not have any roles.
        return fresh.detach().clone()
    same_size_per_name = stored.numel() * len(target_keys) == fresh.numel() * len(source_keys)
    if not same_size_per_name or stored.shape[1:] != fresh.shape[1:]:
        return stored

    source_rows = {key: row for row, key in enumerate(source_keys)}
    if kind == "roles":
        # An action's only role also goes by the action's name, so that "ride/instr" carries over to "ride" and back.
        for action_key, roles in zip(source.keys["actions"], source.roles_of, strict=True):
            if len(roles) == 1:
                source_rows[action_key] = roles[0]

        for action_key, roles in zip(target.keys["actions"], target.roles_of, strict=True):
            if len(roles) == 1 and action_key in source_rows:
                source_rows.setdefault(target_keys[roles[0]], source_rows[action_key])

    stored_by_name = stored.unflatten(0, (-1, len(source_keys)))  # (repeats, names, ...)
    result = fresh.detach().clone().unflatten(0, (-1, len(target_keys)))
    for row, key in enumerate(target_keys):
        if key in source_rows:
            result[:, row] = stored_by_name[:, source_rows[key]]
    return result.flatten(0, 1)
