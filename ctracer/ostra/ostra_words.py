"""Numbers as the report writes them."""

import errno
import re
from functools import lru_cache
from typing import Optional

UNKNOWN = "–"


def duration_text(nanoseconds: Optional[float]) -> str:
    if nanoseconds is None or nanoseconds != nanoseconds:
        return UNKNOWN
    for unit, size in ("s", 1e9), ("ms", 1e6), ("µs", 1e3):
        if nanoseconds >= size:
            value = nanoseconds / size
            return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"
    return f"{nanoseconds:.0f} ns"


@lru_cache(maxsize=4096)
def result_text(text: str) -> str:
    """A small negative number, or a pointer that holds one, is most likely an errno."""
    if text == "0x0":
        return "NULL"
    code = (1 << 64) - int(text, 16) if re.fullmatch("0xf{13}[0-9a-f]{3}", text) else (
        -int(text) if re.fullmatch(r"-\d{1,4}", text) else 0)
    return f"{text} (-{errno.errorcode[code]})" if code > 1 and code in errno.errorcode else text


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
