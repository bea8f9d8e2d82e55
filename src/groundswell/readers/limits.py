"""The largest inputs that the readers accept. docs/input-files.md lists them for users."""

from groundswell.errors import InputError

# A loaded cell costs about 25 bytes at the peak, and a poll file about 20 times its size.
SURVEY_ROWS = 20_000_000
SURVEY_CELLS = 100_000_000
SURVEY_BYTES = 16_000_000_000
POLL_ROWS = 1_000_000
POLL_COLUMNS = 2_000
POLL_BYTES = 100_000_000
WORKBOOK_BYTES = 2_000_000_000
SHEET_CELLS = 25_000_000
JSON_OR_R_BYTES = 200_000_000
# Real data shrinks up to about 50-fold. The ratio applies only past the size given here.
COMPRESSION_RATIO = 500
COMPRESSION_RATIO_FROM_BYTES = 100_000_000
# In days. Fieldwork of a year or more comes of a mistyped year.
LONGEST_FIELDWORK = 364
SMALLEST_SAMPLE, LARGEST_SAMPLE = 10, 1_000_000_000
POLL_YEARS = (1800, 2200)
ROWS_ABOVE_HEADER = 100


def check_limit(name: str, found: int, most: int, unit: str, remedy: str) -> None:
    """Refuse an input that is past a limit."""
    if found > most:
        raise InputError(f"{name} is past the limit of {most:,} {unit}. {remedy}")
