"""An uncompressed zip archive of an index, arrays and lists, written whole and read with care."""

import io
import json
import math
import os
import struct
import zipfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32  # three times as fast as zlib's

from askfill.core.errors import InputError
from askfill.data.formats.model_file import INDEX, is_model_file
from askfill.data.wording import printable
from askfill.data.write import check_place, whole_file

VERSION = 1

_Bytes = NDArray[np.uint8]

_MOST_INDEX_BYTES = 1 << 20
_MOST_HEADER_BYTES = 1 << 10
_WORTH_A_THREAD = _PIECE = 1 << 20
# A member's header ends in the lengths of its name and its extras, which lie before its content.
_MEMBER_HEADER = struct.Struct("<26xHH")
# What zipfile, json, numpy and pandas raise on bytes that make no sense.
_NONSENSE = (
    *(zipfile.BadZipFile, EOFError, OSError, RuntimeError, SyntaxError, TokenError),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError, struct.error),
)


def require(condition: object, problem: str) -> None:
    """Refuse the file, if it is being read, or the model, if it is being written."""
    if not condition:
        raise ValueError(problem)


class Archive:
    """An open model file. Reading it takes no more memory for arrays than the file is long."""

    def __init__(self, file: BinaryIO, reader: ThreadPoolExecutor) -> None:
        members = zipfile.ZipFile(file).infolist()
        plain = all(member.compress_type == zipfile.ZIP_STORED for member in members)
        require(plain, "it has compressed parts")
        self._size = sum(member.file_size for member in members)
        require(self._size <= os.fstat(file.fileno()).st_size, "it is shorter than its parts")
        self._file, self._reader = file, reader
        self._members = {member.filename: member for member in members}
        require(self._members[INDEX].file_size <= _MOST_INDEX_BYTES, "its index is too long")
        self.index = json.loads(self._content(self._members.pop(INDEX)).tobytes())

    def json(self, name: str) -> Any:
        return json.loads(self._take(name).tobytes())

    def array(self, name: str) -> NDArray[Any]:
        content = self._take(name)
        start = io.BytesIO(content[:_MOST_HEADER_BYTES].tobytes())
        require(npy.read_magic(start) == (1, 0), f"{name} is not an array")
        shape, by_column, dtype = npy.read_array_header_1_0(start)
        content = content[start.tell() :]  # a header's length keeps the numbers aligned
        require(dtype.kind in "biufmM", f"{name} does not hold numbers")
        require(math.prod(shape) * dtype.itemsize == len(content), f"{name} has the wrong length")
        require(not start.tell() % npy.ARRAY_ALIGN, f"{name} is not aligned")
        return content.view(dtype).reshape(shape, order="F" if by_column else "C")

    def _take(self, name: str) -> _Bytes:
        require(name in self._untaken, f"{name} is missing")
        return self._untaken.pop(name)()

    @cached_property
    def _untaken(self) -> dict[str, Callable[[], _Bytes]]:
        """A large file is read ahead, while its earlier members are checked and put together."""
        reads = {name: partial(self._content, member) for name, member in self._members.items()}
        if self._size <= _WORTH_A_THREAD:
            return {**reads}
        return {name: self._reader.submit(read).result for name, read in reads.items()}

    def _content(self, member: zipfile.ZipInfo) -> _Bytes:
        """A member, read straight into its place in memory, where zipfile would copy it twice."""
        room = np.empty(member.file_size + npy.ARRAY_ALIGN, np.uint8)
        content = room[-room.ctypes.data % npy.ARRAY_ALIGN :][: member.file_size]
        self._file.seek(member.header_offset)
        self._file.seek(sum(_MEMBER_HEADER.unpack(self._file.read(_MEMBER_HEADER.size))), 1)
        is_whole = self._file.readinto(content) == len(content)  # type: ignore[attr-defined]
        is_sound = is_whole and crc32(content.data) == member.CRC
        require(is_sound, f"{member.filename} fails its checksum")
        return content


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[Archive]:
    """A model file of a known version. What goes wrong while it is open is put down to damage."""
    try:
        file = Path(path).expanduser().open("rb")
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the name and the folder.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Name a saved model.") from None
    with file, ThreadPoolExecutor(1) as reader:
        if not is_model_file(path):
            raise InputError(
                f"{path} is not a saved model. Make one with askfill fit DATA -o MODEL, or "
                "Model.save."
            )
        try:
            archive = Archive(file, reader)
            version = archive.index["version"]
            require(type(version) is int and version > 0, "it has no version")
            if version <= VERSION:
                yield archive
                return
        except _NONSENSE as error:
            cause = "its end is missing" if "not a zip" in str(error) else str(error).rstrip(".")
            raise InputError(
                f"{path} is a damaged model: {printable(cause[:200])}. "
                "Use a copy, or fit the data again."
            ) from None
    raise InputError(
        f"{path} is a model of format {version}, and this askfill reads formats up to {VERSION}. "
        "Upgrade askfill."
    )


def check_replaceable(path: str | os.PathLike[str]) -> Path:
    """Where a path leads, unless that cannot be written or holds anything but a model."""
    check_place(path)
    target = Path(os.path.realpath(Path(path).expanduser()))
    is_empty = target.is_file() and not target.stat().st_size
    if target.exists() and not is_empty and not is_model_file(target):
        raise InputError(f"{path} exists and is not a saved model. Choose another name.")
    return target


def write_archive(
    path: str | os.PathLike[str], index: Mapping[str, Any], members: Mapping[str, Any]
) -> None:
    """Write arrays and lists by name. The same content always gives the same bytes."""
    check_replaceable(path)
    with (
        whole_file(path, durable=True) as file,
        ThreadPoolExecutor(1) as flusher,
        zipfile.ZipFile(file, "w") as archive,
    ):
        flushes: list[Future[None]] = []
        for name, content in {INDEX: {"version": VERSION, **index}, **members}.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=name != INDEX) as member:
                for piece in _encoded(content):
                    member.write(piece)
                    # The disk takes the earlier pieces while the later ones are written.
                    if len(piece) == _PIECE and (not flushes or flushes[-1].done()):
                        flushes.append(flusher.submit(os.fsync, file.fileno()))
        for flush in flushes:
            flush.result()  # the system reports a failure only once


def _encoded(content: Any) -> list[bytes | memoryview]:
    """JSON, or the pieces of a .npy file, which `numpy.save` would copy."""
    if not isinstance(content, np.ndarray):
        return [json.dumps(content, allow_nan=False).encode()]
    npy.write_array_header_1_0(header := io.BytesIO(), npy.header_data_from_array_1_0(content))
    whole = content.ravel("A").view(np.uint8).data
    return [header.getvalue(), *(whole[k : k + _PIECE] for k in range(0, len(whole), _PIECE))]
