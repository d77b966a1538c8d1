"""A text file's bytes as lines of UTF-8."""

import re
from typing import cast

from askfill.core.errors import InputError
from askfill.data.formats.file_bytes import Content

# Tried in this order, after the encoding that a byte-order mark names.
_ENCODINGS = ["utf-8", "windows-1252", "iso-8859-1"]
_BYTES_SEARCHED = 1 << 20
# DOS ends a file with Ctrl-Z, and so does `copy` on Windows when it joins files.
_END_MARK = b"\x1a"


def as_utf8(source: str, data: Content) -> tuple[Content, list[str]]:
    """The text with a line feed after each line, and a note on a doubtful encoding."""
    from bs4.dammit import UnicodeDammit  # which is slow to import

    # Given no bytes at all, it would warn of characters that it cannot decode.
    decoded = UnicodeDammit(cast(bytes, data) or b"\n", user_encodings=_ENCODINGS)
    is_utf8 = decoded.original_encoding == "utf-8"
    data = decoded.markup if is_utf8 else (decoded.unicode_markup or "").encode()
    if data.find(b"\0", 0, _BYTES_SEARCHED) >= 0:
        raise InputError(
            f"{source} is neither text nor a workbook, Parquet or Matrix Market file. "
            'Save it as one of those, such as "CSV UTF-8" in a spreadsheet.'
        )
    if not re.search(rb"[^\s,;|\x1a]", data):
        raise InputError(f"{source} is empty. It needs a header and at least one line under it.")
    if data.find(b"\r") >= 0:
        data = bytes(data).replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if data[-1:] != b"\n" or _END_MARK in data[-2:]:
        data = bytes(data).rstrip(_END_MARK + b"\n") + b"\n"
    return data, ["read as Windows-1252"] * (decoded.original_encoding in _ENCODINGS[1:])
