"""The most that askfill reads. Each limit is far above real use, and is checked before the work."""

from askfill.core.errors import InputError

MAX_FILE_BYTES = 2_000_000_000
MAX_LINE_BYTES = 16_000_000
MAX_COLUMNS = 200_000
MAX_CELLS = 500_000_000
MAX_SHEET_CELLS = 30_000_000
MAX_IDS = 100_000_000


def check_bytes(source: str, size: int) -> None:
    """Refuse a file that holds too much once it is unpacked."""
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{source} holds more than {MAX_FILE_BYTES:,} bytes. "
            "Remove unused columns, or pass a frame to the library."
        )


def check_line(source: str, size: int) -> None:
    """Refuse text with too long a line."""
    if size > MAX_LINE_BYTES:
        raise InputError(
            f"{source} has a line of more than {MAX_LINE_BYTES:,} bytes. Save it as a long table."
        )


def check_cells(source: str, lines: int, columns: int) -> None:
    """Refuse a file with too many columns, or too many cells in all."""
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{source} has more than {MAX_COLUMNS:,} columns. Save it as a long table."
        )
    if lines * columns > MAX_CELLS:
        raise InputError(
            f"{source} has more than {MAX_CELLS:,} cells, counting empty ones. "
            "Remove blank lines and unused columns, or save it as a long table."
        )


def check_sheet(source: str, rows: int, columns: int) -> None:
    """Refuse a worksheet whose used area is too large."""
    if rows * columns > MAX_SHEET_CELLS:
        raise InputError(
            f"{source} has a sheet of {rows:,} x {columns:,} cells, above the limit of "
            f"{MAX_SHEET_CELLS:,}. Delete stray cells far from the table, or save it as CSV."
        )
