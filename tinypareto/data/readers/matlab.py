"""The variables of MATLAB's .mat files, in the shapes that MATLAB shows, without axes of length one."""

from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.readers.source import PATH_KEY, refuse_bytes
from tinypareto.errors import UserError


def variables(path: Path) -> dict[str, int]:
    """The number of values in each."""
    import h5py
    from scipy.io.matlab import MatReadError, whosmat

    if h5py.is_hdf5(path):  # as 'save -v7.3' writes
        with h5py.File(path) as file:
            own = (name for name in file if isinstance(file.get(name, getlink=True), h5py.HardLink))
            return {name: file[name].size for name in own if isinstance(file[name], h5py.Dataset)}
    try:
        return {name: prod(shape) for name, shape, _ in whosmat(path)}
    except (MatReadError, TypeError, IndexError, ValueError) as error:
        raise UserError(f"Cannot read {path} as a MATLAB file: {error}. Save it again.", PATH_KEY) from None


def read_variable(path: Path, name: str) -> NDArray[Any]:
    import h5py
    from scipy.io import loadmat

    refuse_bytes(variables(path)[name] * 8, f"'{name}' in {path}")
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            if file[name].external or file[name].is_virtual:
                raise UserError(f"'{name}' in {path} refers to other files. Save it whole.", PATH_KEY)
            values = np.squeeze(file[name][()].T)
        return values["real"] + 1j * values["imag"] if values.dtype.names == ("real", "imag") else values
    values = np.asarray(loadmat(path, variable_names=[name], squeeze_me=True)[name])
    words = values.dtype.kind in "OU" and all(isinstance(value, str) for value in values.flat)
    return np.strings.strip(values.astype(str)) if words else values
