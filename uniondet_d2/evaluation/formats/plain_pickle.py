"""Loading a pickle of dicts, lists, numbers and numpy arrays without running anything that it names.

An ordinary `pickle.load` imports and calls whatever the file asks for. Here each of the few names that such data
needs is replaced by a harmless stand-in, and any other name is refused.
"""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from ...data.reading import SHAPE_FAULTS, require_file
from ...errors import UserError

_MAX_PICKLE_BYTES = 4 * 2**30
# numpy's letters for booleans, signed integers, unsigned integers and floats.
_NUMBER_KINDS = "biuf"


def load_plain_pickle(path: Path) -> Any:
    """Load a pickle that holds only plain data, also one written by Python 2.

    Args:
        path: a file of at most 4 GiB.

    Returns:
        Its content. numpy arrays become flat lists, and numpy scalars become Python numbers.

    Raises:
        UserError: if the file is missing, too large or damaged, or needs any other class or function.
    """
    require_file(path, _MAX_PICKLE_BYTES)
    with path.open("rb") as file:
        try:
            # Python 2 stored the bytes of an array as a string, and latin1 decodes any bytes without loss.
            return _PlainUnpickler(file, encoding="latin1").load()
        except UserError:  # It is among SHAPE_FAULTS, but has its own message already.
            raise
        except (pickle.UnpicklingError, EOFError, MemoryError, *SHAPE_FAULTS) as error:
            raise UserError(f"not a whole pickle: {error}") from None


class _DtypeStandIn:
    """Replaces `numpy.dtype`, whose pickled state could make numpy read bytes of the file as memory addresses."""

    def __init__(self, code: str, *flags: object) -> None:
        self.code = code

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        byte_order = state[1]
        self.code = byte_order + self.code

    def read_numbers(self, data: bytes | str) -> list[Any]:
        """Decode the raw data of an array, and refuse any that is not of numbers."""
        dtype = np.dtype(self.code)
        if dtype.kind not in _NUMBER_KINDS:
            raise UserError(f"it holds a numpy array of {dtype}, not of numbers")
        return np.frombuffer(_to_bytes(data), dtype).tolist()


class _ArrayStandIn(list[Any]):
    """Replaces `numpy.ndarray` with a flat list."""

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        dtype, _is_fortran_order, data = state[-3:]
        self[:] = dtype.read_numbers(data)


class _DictStandIn(dict[str, Any]):
    """Replaces a subclass of dict. It keeps the items, and drops attributes and arguments such as a factory."""

    def __init__(self, *arguments: object) -> None:
        items = [argument for argument in arguments if isinstance(argument, list | dict)]
        super().__init__(*items)

    def __setstate__(self, state: object) -> None:
        pass


def _to_bytes(data: bytes | str) -> bytes:
    return data.encode("latin1") if isinstance(data, str) else data


# Keyed by the top-level package, because numpy has moved these functions between its modules.
_STAND_INS = {
    ("numpy", "dtype"): _DtypeStandIn,
    ("numpy", "ndarray"): _ArrayStandIn,
    # Up to pickle protocol 4, an array is made empty and then filled through `__setstate__`.
    ("numpy", "_reconstruct"): lambda *arguments: _ArrayStandIn(),
    # Protocol 5 passes the data at once.
    ("numpy", "_frombuffer"): lambda data, dtype, *shape_and_order: dtype.read_numbers(data),
    ("numpy", "scalar"): lambda dtype, data: dtype.read_numbers(data)[0],
    # Up to protocol 2, Python 3 stores bytes as a string to be encoded.
    ("_codecs", "encode"): lambda text, encoding: _to_bytes(text),
    ("collections", "OrderedDict"): _DictStandIn,
    ("collections", "defaultdict"): _DictStandIn,
}


class _PlainUnpickler(pickle.Unpickler):
    """Gives a stand-in for each class or function that the file names, and never imports one."""

    def find_class(self, module: str, name: str) -> Any:
        package = module.partition(".")[0]
        # UPT and PViC pickle their own subclass of dict, from whichever module defined it.
        if name == "CacheTemplate":
            return _DictStandIn
        # These appear as the factory of a defaultdict, which is dropped, so any harmless value will do.
        if package in ("builtins", "__builtin__") and name in ("list", "float", "int"):
            return _DictStandIn
        if (package, name) not in _STAND_INS:
            raise UserError(f"it needs {module}.{name}, which is not run; save plain dicts, lists and numpy arrays")
        return _STAND_INS[package, name]
