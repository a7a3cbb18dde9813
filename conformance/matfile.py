"""Lists MAT files, with the arrays that h5py or SciPy reads from them.

    matfile.py made OUT   writes files of synthetic arrays into OUT, across the writers' options
    matfile.py real       the files in $SULCUS_DATA, and those that MATLAB wrote for SciPy's tests
    matfile.py read FILE...

It prints JSON: for each file, each array's path, size, and values row by row as little-endian float64.
"""

import base64
import itertools
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io
from numpy.typing import NDArray

type Arrays = Iterator[tuple[str, NDArray[Any]]]
TYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8")


def hdf5_arrays(group: h5py.Group, prefix: str) -> Arrays:
    for name, member in group.items():
        if isinstance(member, h5py.Group):
            yield from hdf5_arrays(member, f"{prefix}{name}/")
        elif member.dtype.kind in "iuf":
            yield prefix + name, np.atleast_2d(member[()]).T


def scipy_arrays(name: str, value: object) -> Arrays:
    if type(value) is not np.ndarray:  # sparse matrices, objects and functions
        return
    if value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from scipy_arrays(f"{name}/{field}", value[field].item())
    elif value.dtype.kind == "U":
        yield name, np.ascontiguousarray(value).view(np.uint32)
    elif value.dtype.kind in "iufb":
        yield name, value


def arrays(path: Path) -> Arrays:
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            yield from hdf5_arrays(file, "")
    else:
        for name, value in scipy.io.loadmat(path, chars_as_strings=False).items():
            if not name.startswith("__"):
                yield from scipy_arrays(name, value)


def record(name: str, array: NDArray[Any]) -> dict[str, object]:
    pages = array.swapaxes(0, 1).astype("<f8").tobytes(order="F")
    return {"Path": name, "Dims": array.shape, "Values": base64.b64encode(pages).decode()}


def numbers(shape: tuple[int, ...], kind: str) -> NDArray[Any]:
    low = 0 if "u" in kind else -100
    return np.random.default_rng(shape).uniform(low, 100, shape).astype(kind)


def write_hdf5(path: Path, order: str, options: dict[str, Any]) -> None:
    with h5py.File(path, "w", userblock_size=512) as file:
        for kind in TYPES:
            file.create_dataset(f"outer/{kind}", data=numbers((9, 31, 23), order + kind), **options)
        for i in range(300):  # enough for an index of several levels
            file[f"many/field{i}"] = np.float64(i)
        file["short/größe"] = numbers((5,), "f4")
        file.create_dataset("short/patchy", shape=(6, 5), dtype=order + "i2", fillvalue=-7, chunks=(2, 2))[3, 3] = 1
        file.create_dataset("unwritten", shape=(3, 4), dtype="f8", fillvalue=2.5)
    with path.open("r+b") as raw:
        raw.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def made_files(folder: Path) -> Iterator[Path]:
    for compress in (False, True):
        fields = {kind: numbers((9, 31, 23), kind) for kind in TYPES}
        others = {"text": "größe", "flags": np.eye(3, dtype=bool), "empty": np.zeros((0, 3)), "z": 1j, "cell": [1, "a"]}
        path = folder / f"scipy-{compress}.mat"
        scipy.io.savemat(path, {"outer": fields | {"inner": others}, "x": 4}, do_compression=compress)
        yield path
    layouts: list[dict[str, Any]] = [
        {},
        {"chunks": (2, 4, 5)},
        {"compression": "gzip"},
        {"compression": "gzip", "shuffle": True, "fletcher32": True, "chunks": (3, 7, 23)},  # as hdf5storage does
    ]
    for i, (order, options) in enumerate(itertools.product("<>", layouts)):
        path = folder / f"h5py-{i}.mat"
        write_hdf5(path, order, options)
        yield path


def real_files() -> list[Path]:
    by_matlab = Path(scipy.io.__file__).parent.glob("matlab/tests/data/test*_[5-8].*_*.mat")
    return sorted([*Path(os.environ["SULCUS_DATA"]).rglob("*.mat"), *by_matlab])


def main() -> None:
    mode, paths = sys.argv[1], [Path(argument) for argument in sys.argv[2:]]
    if mode != "read":
        paths = list(made_files(paths[0])) if mode == "made" else real_files()
    json.dump({str(path): [record(*found) for found in arrays(path)] for path in paths}, sys.stdout)


if __name__ == "__main__":
    main()
