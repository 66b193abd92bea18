"""The model file's container: versioned, checksummed, bounded in size, and free of pickle."""

import contextlib
import hashlib
import json
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from tailfactors.data.output import MODEL, atomic_path
from tailfactors.errors import ModelFileError

Arrays = dict[str, np.ndarray]

FORMAT, VERSION = "tailfactors model", 3
LARGEST_FILE = 16 * 2**30
_LARGEST_MANIFEST = 2**28
_MOST_ARRAYS = 64


def write_archive(path: str | Path, contents: dict[str, Any], arrays: Arrays) -> None:
    text = json.dumps(contents, default=lambda number: number.item())
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "sha256": _digest(text, arrays),
        "model": json.loads(text),
    }
    members: dict[str, Any] = {
        "manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8),
        **arrays,
    }
    with atomic_path(path, MODEL) as scratch, scratch.open("wb") as file:
        np.savez(file, **members)


def is_model_file(path: Path) -> bool:
    if path.suffix.lower() == ".npz" or not zipfile.is_zipfile(path):
        return path.suffix.lower() == ".npz"
    with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return "manifest.npy" in archive.namelist()
    return False


def read_archive(path: str | Path) -> tuple[int, dict[str, Any], Arrays]:
    """The format version, the contents and the arrays."""
    try:
        size = Path(path).stat().st_size
        if size > LARGEST_FILE:
            raise ModelFileError(
                f"{path} is over {LARGEST_FILE >> 30} GiB, too large for a model file: check the "
                "name"
            )
        with zipfile.ZipFile(path) as archive:
            manifest = _manifest(archive, path)
            members = archive.infolist()
            if len(members) > _MOST_ARRAYS or sum(member.file_size for member in members) > size:
                raise ModelFileError(
                    f"{path} unpacks to more than a model file can: use the file as it was saved"
                )
            names = [member.filename for member in members if member.filename != "manifest.npy"]
            arrays = {name.removesuffix(".npy"): _array(archive, name) for name in names}
        if _digest(json.dumps(manifest["model"]), arrays) != manifest["sha256"]:
            raise ModelFileError(f"{path} was altered after it was saved: restore it, or fit again")
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise ModelFileError(f"cannot read {path}: {error.strerror}; check the name") from None
    except ModelFileError:
        raise
    # Damage can surface anywhere in the zip, NumPy and JSON parsers, each with errors of its own.
    except Exception as error:
        raise ModelFileError(
            f"{path} is truncated, damaged or not a model file ({error}): restore it, or fit again"
        ) from error
    return manifest["version"], manifest["model"], arrays


def _manifest(archive: zipfile.ZipFile, path: str | Path) -> dict[str, Any]:
    if archive.getinfo("manifest.npy").file_size > _LARGEST_MANIFEST:
        raise ValueError("its manifest is too large")
    manifest = json.loads(_array(archive, "manifest.npy").tobytes())
    if manifest["format"] != FORMAT:
        raise ValueError("it has another format")
    if manifest["version"] > VERSION:
        raise ModelFileError(
            f"{path} has format version {manifest['version']}, newer than the {VERSION} that this "
            "release reads: upgrade tailfactors"
        )
    return manifest


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        # NumPy would set aside whatever memory the header claims.
        if math.prod(shape) * dtype.itemsize > archive.getinfo(name).file_size:
            raise ValueError(f"{name} is shorter than it claims")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def _digest(text: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        # NumPy stores a column-major array as its transpose.
        stored = array.T if array.flags.f_contiguous and not array.flags.c_contiguous else array
        digest.update(f"{name}{array.dtype.str}{array.shape}{stored.shape}".encode())
        digest.update(np.ascontiguousarray(stored).ravel().view(np.uint8).data)
    return digest.hexdigest()
