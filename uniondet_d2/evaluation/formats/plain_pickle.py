"""Loading a pickle of dicts, lists, numbers and numpy arrays without running anything that it names."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from ...data.reading import SHAPE_FAULTS, require_file
from ...errors import UserError


class _Dtype:
    """Stands in for numpy's, whose pickled state can describe raw pointers."""

    def __init__(self, code: str, *flags: object) -> None:
        self.code = code

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.code = state[1] + self.code  # The byte order.

    def numbers(self, data: bytes | str) -> list[Any]:
        if (dtype := np.dtype(self.code)).kind not in "biuf":
            raise UserError(f"it holds a numpy array of {dtype}, not of numbers")
        return np.frombuffer(_to_bytes(data), dtype).tolist()


class _Array(list[Any]):
    """Stands in for an array, as a flat list."""

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        dtype, _, data = state[-3:]
        self[:] = dtype.numbers(data)


class _Dict(dict[str, Any]):
    """Stands in for subclasses of dict, whose arguments and attributes do not matter here."""

    def __init__(self, *arguments: object) -> None:
        super().__init__(*(argument for argument in arguments if isinstance(argument, list | dict)))

    def __setstate__(self, state: object) -> None:
        pass


def _to_bytes(data: bytes | str) -> bytes:
    return data.encode("latin1") if isinstance(data, str) else data


_STAND_INS = {
    ("numpy", "dtype"): _Dtype,
    ("numpy", "ndarray"): _Array,
    ("numpy", "_reconstruct"): lambda *arguments: _Array(),
    ("numpy", "_frombuffer"): lambda data, dtype, *layout: dtype.numbers(data),
    ("numpy", "scalar"): lambda dtype, data: dtype.numbers(data)[0],
    ("_codecs", "encode"): lambda text, encoding: _to_bytes(text),
    ("collections", "OrderedDict"): _Dict,
    ("collections", "defaultdict"): _Dict,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        key = module.partition(".")[0], name
        # UPT's and PViC's dict subclass, and the factories of a defaultdict.
        if name == "CacheTemplate" or (key[0] in ("builtins", "__builtin__") and name in ("list", "float", "int")):
            return _Dict
        if key not in _STAND_INS:
            raise UserError(f"it needs {module}.{name}, which is not run; save plain dicts, lists and numpy arrays")
        return _STAND_INS[key]


def load_plain_pickle(path: Path) -> Any:
    """Arrays come back as flat lists."""
    require_file(path, 4 * 2**30)
    with path.open("rb") as file:
        try:
            return _Unpickler(file, encoding="latin1").load()
        except UserError:
            raise
        except (pickle.UnpicklingError, EOFError, MemoryError, *SHAPE_FAULTS) as error:
            raise UserError(f"not a whole pickle: {error}") from None
