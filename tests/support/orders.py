"""Exhaustive searches over the orders of a struct's members.

They rest on one fact: a member that may start later never ends earlier. So of all the ways to place
some set of members, only the one that ends first needs to be carried on.
"""

from dataclasses import dataclass
from typing import NamedTuple


def round_up(value, step):
    return (value + step - 1) // step * step


class Shape(NamedTuple):
    """All in bits. A bit-field has a `unit`, the size of its type, which it may not straddle."""

    bits: int
    align: int
    unit: int = 0

    def end(self, free):
        fits = self.unit and free % self.align + self.bits <= self.unit
        return (free if fits else round_up(free, self.align)) + self.bits


@dataclass
class Puzzle:
    shapes: list
    align: int  # of the struct, in bits
    flexible: bool  # the last member stays last

    @property
    def movable(self):
        return range(len(self.shapes) - self.flexible)

    def size_after(self, free):
        """The size in bytes, given where the movable members end."""
        return round_up(self.shapes[-1].end(free) if self.flexible else free, self.align) // 8

    def first_bits(self):
        free, found = 0, []
        for shape in self.shapes:
            free = shape.end(free)
            found.append(free - shape.bits)
        return found

    def smallest(self):
        """The least size, and an order that has it."""
        best = [(0, ())]
        for placed in range(1, 1 << len(self.movable)):
            end, last = min((self.shapes[i].end(best[placed ^ 1 << i][0]), i)
                            for i in self.movable if placed >> i & 1)
            best.append((end, (*best[placed ^ 1 << last][1], last)))
        end, order = best[-1]
        return self.size_after(end), [*order, *range(len(order), len(self.shapes))]

    def reachable(self, size, moves):
        """Whether moving at most `moves` members can give `size` bytes or less."""
        ends = {(0, -1, 0): 0}  # by (members placed, the last of them that did not move, moves made)
        for _ in self.movable:
            earlier, ends = ends, {}
            for (placed, kept, made), free in earlier.items():
                for i in self.movable:
                    if placed >> i & 1:
                        continue
                    end = self.shapes[i].end(free)
                    moved, stayed = (placed | 1 << i, kept, made + 1), (placed | 1 << i, i, made)
                    for state in (moved, stayed) if i > kept else (moved,):
                        if state[2] <= moves and end < ends.get(state, end + 1):
                            ends[state] = end
        return moves >= 0 and any(self.size_after(end) <= size for end in ends.values())


def moves_in(order):
    """The fewest members to move to turn 0, 1, 2, ... into `order`."""
    longest = []
    for position, value in enumerate(order):
        longest.append(1 + max((longest[i] for i in range(position) if order[i] < value), default=0))
    return len(order) - max(longest)
