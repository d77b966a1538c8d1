"""Quotes that are part of a field's text, as in `"Heroes" album`."""

import re

import numpy as np

from askfill.data.formats.file_bytes import Content

_QUOTE = ord('"')
_BYTES_AT_ONCE = 1 << 20


def with_own_quotes_kept(data: Content, separator: str) -> Content:
    """Quote each field that goes on after its closing quote, since parsers would drop both."""
    mark = separator.encode()
    if separator == " " or _only_encloses(data, mark):
        return data
    ends = re.escape(mark) + rb"\n"
    enclosed = rb'"(?:[^"]++|"")*+" *(?=[%b])' % ends
    goes_on = rb'("[^"\t\n]*+"[^%b]+)' % ends
    return re.sub(rb"(?<![^%b]) *+(?:%b|%b)" % (ends, enclosed, goes_on), _quoted, data)


def _only_encloses(data: Content, separator: bytes) -> bool:
    """Whether every second quote ends a field or is doubled, which is quick to check."""
    octets, count = np.frombuffer(data, np.uint8), 0
    for start in range(0, len(octets), _BYTES_AT_ONCE):
        quotes = start + np.flatnonzero(octets[start : start + _BYTES_AT_ONCE] == _QUOTE)
        after_closing = octets[quotes[1 - count % 2 :: 2] + 1]
        if after_closing.tobytes().translate(None, separator + b'"\n'):
            return False
        count += len(quotes)
    return True


def _quoted(field: re.Match[bytes]) -> bytes:
    return b'"%b"' % field[1].replace(b'"', b'""') if field[1] else field[0]
