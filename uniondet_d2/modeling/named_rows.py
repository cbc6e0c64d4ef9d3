"""Weights with a row per object, action or role, which carry over between vocabularies by name."""

from torch import Tensor, nn

from ..structures import Vocabulary


def by_name[M: nn.Module](module: M, kind: str) -> M:
    """Mark `module`'s own weights as rows of "objects", "actions" or "roles", possibly repeated per anchor."""
    module.row_names = kind
    return module


def row_kinds(model: nn.Module) -> dict[str, str]:
    """The kind of row of every marked weight, by state-dict key."""
    return {
        key: module.row_names
        for prefix, module in model.named_modules()
        if hasattr(module, "row_names")
        for key, _ in module.named_parameters(prefix, recurse=False)
    }


def carry_rows(stored: Tensor, fresh: Tensor, kind: str, source: Vocabulary, target: Vocabulary) -> Tensor:
    """`fresh`, with the rows whose names `source` also has taken from `stored`."""
    old_keys, new_keys = source.keys[kind], target.keys[kind]
    if stored.numel() * len(new_keys) != fresh.numel() * len(old_keys) or stored.shape[1:] != fresh.shape[1:]:
        return stored  # Another architecture, which the caller reports.
    old, new = stored.unflatten(0, (-1, len(old_keys))), fresh.detach().clone().unflatten(0, (-1, len(new_keys)))
    # A lone role is the same role whether or not a vocabulary names it: "ride/instr" and "ride".
    rows = {key: row for row, key in enumerate(old_keys)}
    if kind == "roles":
        rows |= {source.keys["actions"][a]: roles[0] for a, roles in enumerate(source.roles_of) if len(roles) == 1}
    for row, key in enumerate(new_keys):
        if key in rows:
            new[:, row] = old[:, rows[key]]
    return new.flatten(0, 1)
