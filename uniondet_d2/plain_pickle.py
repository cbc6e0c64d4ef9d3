"""Loading a pickle of dicts, lists, numbers and numpy arrays without running anything that it names.

An ordinary `pickle.load` imports and calls whatever the file asks for. Here each of the few names that such data
needs is replaced by a harmless stand-in, and any other name is refused.
"""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from .errors import UserError

# What a damaged pickle makes the stand-ins raise.
_FAULTS = (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError, EOFError, MemoryError)
# numpy's letters for booleans, signed integers, unsigned integers and floats.
_NUMBER_KINDS = "biuf"


def load_plain_pickle(path: Path, *, keep_arrays: bool = False) -> Any:
    """Load a pickle that holds only plain data, also one written by Python 2.

    Args:
        path: the file.
        keep_arrays: whether numpy arrays become `PickledArray`s. Otherwise they become flat lists.

    Returns:
        Its content. numpy scalars become Python numbers.

    Raises:
        UserError: if the file is damaged, or needs any other class or function.
    """
    with path.open("rb") as file:
        try:
            # Python 2 stored the bytes of an array as a string, and latin1 decodes any bytes without loss.
            unpickler = _PlainUnpickler(file, encoding="latin1")
            unpickler.stand_ins = _STAND_INS | _ARRAY_STAND_INS if keep_arrays else _STAND_INS
            return unpickler.load()
        except UserError:  # It is a ValueError, but has its own message already.
            raise
        except (pickle.UnpicklingError, *_FAULTS) as error:
            raise UserError(f"not a whole pickle: {error}") from None


class _DtypeStandIn:
    """Replaces `numpy.dtype`, whose pickled state could make numpy read bytes of the file as memory addresses."""

    def __init__(self, code: str, *flags: object) -> None:
        self.code = code

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        byte_order = state[1]
        self.code = byte_order + self.code

    def read_numbers(self, data: bytes | str) -> np.ndarray:
        """Decode the raw data of an array, and refuse any that is not of numbers."""
        dtype = np.dtype(self.code)
        if dtype.kind not in _NUMBER_KINDS:
            raise UserError(f"it holds a numpy array of {dtype}, not of numbers")
        return np.frombuffer(_to_bytes(data), dtype)


class _ArrayStandIn(list[Any]):
    """Replaces `numpy.ndarray` with a flat list."""

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        dtype, _is_fortran_order, data = state[-3:]
        self[:] = dtype.read_numbers(data).tolist()


class PickledArray:
    """Replaces `numpy.ndarray` where the shape matters.

    Attributes:
        values: the array.
    """

    values: np.ndarray

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, dtype, is_fortran_order, data = state[-4:]
        numbers = dtype.read_numbers(data).reshape(shape, order="F" if is_fortran_order else "C")
        self.values = numbers.astype(numbers.dtype.newbyteorder("="), order="C")


def _array_from_buffer(data: bytes, dtype: _DtypeStandIn, shape: tuple[int, ...], order: str) -> PickledArray:
    array = PickledArray()
    array.__setstate__((shape, dtype, order == "F", data))
    return array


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
_STAND_INS: dict[tuple[str, str], Any] = {
    ("numpy", "dtype"): _DtypeStandIn,
    ("numpy", "ndarray"): _ArrayStandIn,
    # Up to pickle protocol 4, an array is made empty and then filled through `__setstate__`.
    ("numpy", "_reconstruct"): lambda *arguments: _ArrayStandIn(),
    # Protocol 5 passes the data at once.
    ("numpy", "_frombuffer"): lambda data, dtype, *shape_and_order: dtype.read_numbers(data).tolist(),
    ("numpy", "scalar"): lambda dtype, data: dtype.read_numbers(data)[0].item(),
    # Up to protocol 2, Python 3 stores bytes as a string to be encoded.
    ("_codecs", "encode"): lambda text, encoding: _to_bytes(text),
    ("collections", "OrderedDict"): _DictStandIn,
    ("collections", "defaultdict"): _DictStandIn,
}
_ARRAY_STAND_INS = {
    ("numpy", "_reconstruct"): lambda *arguments: PickledArray(),
    ("numpy", "_frombuffer"): _array_from_buffer,
}


class _PlainUnpickler(pickle.Unpickler):
    """Gives a stand-in for each class or function that the file names, and never imports one."""

    stand_ins: dict[tuple[str, str], Any]

    def find_class(self, module: str, name: str) -> Any:
        package = module.partition(".")[0]
        # UPT and PViC pickle their own subclass of dict, from whichever module defined it.
        if name == "CacheTemplate":
            return _DictStandIn
        # These appear as the factory of a defaultdict, which is dropped, so any harmless value will do.
        if package in ("builtins", "__builtin__") and name in ("list", "float", "int"):
            return _DictStandIn
        if (package, name) not in self.stand_ins:
            raise UserError(f"it needs {module}.{name}, which is not run; save plain dicts, lists and numpy arrays")
        return self.stand_ins[package, name]
