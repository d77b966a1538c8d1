"""The most that askfill reads. Each limit is far above real use, and is checked before the work."""

from askfill.core.errors import InputError

MAX_FILE_BYTES = 2_000_000_000
MAX_LINE_BYTES = 16_000_000
MAX_COLUMNS = 200_000
MAX_IDS = 2**31 - 1


def check_bytes(source: str, size: int) -> None:
    """Refuse a file that holds too much once it is unpacked."""
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{source} holds more than {MAX_FILE_BYTES:,} bytes. "
            "Remove unused columns, or pass a frame to the library."
        )


def check_columns(source: str, count: int) -> None:
    """Refuse a file with too many columns."""
    if count > MAX_COLUMNS:
        raise InputError(
            f"{source} has more than {MAX_COLUMNS:,} columns. Save it as a long table."
        )
