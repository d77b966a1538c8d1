"""A text file's bytes, within the limits on its size."""

import codecs
import gzip
import zlib
from pathlib import Path

from askfill.core.errors import InputError

MAX_FILE_BYTES = 2_000_000_000
MAX_LINE_BYTES = 16_000_000
MAX_COLUMNS = 200_000

_RESAVE = 'Save it as UTF-8 text ("CSV UTF-8" in a spreadsheet).'


def utf8_bytes(path: Path) -> bytes:
    """The content of a plain or gzipped UTF-8 file, without its byte-order mark."""
    try:
        data = _content(path).removeprefix(codecs.BOM_UTF8)
        data.decode("utf-8")
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the name and the folder.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is not a complete gzip file. Compress it again.") from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Name a readable file."
        ) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text. {_RESAVE}") from None
    if not data.strip(b" \t\r\n,;|"):
        raise InputError(f"{path} is empty. It needs a header and at least one line under it.")
    return data


def _content(path: Path) -> bytes:
    blocks, size, line_length = [], 0, 0
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        while block := file.read(1 << 20):
            size += len(block)
            line_end = max(block.rfind(b"\n"), block.rfind(b"\r"))
            line_length = line_length + len(block) if line_end < 0 else len(block) - line_end
            if b"\0" in block:
                raise InputError(f"{path} is binary or UTF-16, not UTF-8 text. {_RESAVE}")
            if line_length > MAX_LINE_BYTES:
                raise InputError(
                    f"{path} has a line of more than {MAX_LINE_BYTES:,} bytes. "
                    "Save it as a long table."
                )
            if size > MAX_FILE_BYTES:
                raise InputError(
                    f"{path} holds more than {MAX_FILE_BYTES:,} bytes of text. "
                    "Remove unused columns, or pass a frame to the library."
                )
            blocks.append(block)
    return b"".join(blocks)
