"""A trace has millions of records, so each kind of thing is a table with an array for each column.

A thing is its row number, and NONE stands for no row.
"""

from typing import Any, Callable, Generic, Hashable, Iterable, Iterator, TypeVar

import numpy
from numpy.typing import NDArray

Column = NDArray[Any]
Key = TypeVar("Key", bound=Hashable)
NONE = -1


class Numbering(dict[Key, int], Generic[Key]):
    """Numbers its keys in the order in which they are first looked up. One that is not valid gets NONE."""

    def __init__(self, is_valid: Callable[[Key], object] = lambda key: True) -> None:
        self.is_valid = is_valid

    def __missing__(self, key: Key) -> int:
        if not self.is_valid(key):
            return NONE
        number = self[key] = len(self)
        return number

    def column(self, keys: Iterable[Key]) -> Column:
        return numpy.fromiter(map(self.__getitem__, keys), numpy.int32)


def rows(*columns: Column) -> Iterator[Any]:
    """Each row as a tuple of Python's own numbers, which are much faster than numpy's."""
    return zip(*(numpy.ascontiguousarray(column).data for column in columns))


def follow(column: Column, links: Column, otherwise: Any = NONE) -> Column:
    """The values of `column` at the rows `links`, some of which may be NONE."""
    return numpy.where(links == NONE, otherwise, column[links]) if len(column) else numpy.full(len(links), otherwise)


def grouped(keys: Column, count: int) -> list[Column]:
    """For each key from 0 to `count`, the rows that have it, in order."""
    order = numpy.argsort(keys, kind="stable")
    bounds = numpy.searchsorted(keys[order], numpy.arange(count + 1)).tolist()
    return [order[start:end] for start, end in zip(bounds, bounds[1:])]


def commonest(keys: Column) -> list[tuple[int, int]]:
    """Each key with the number of rows that have it, the greatest first."""
    distinct, counts = numpy.unique(keys, return_counts=True)
    order = numpy.argsort(-counts, kind="stable")
    return list(rows(distinct[order], counts[order]))
