"""A reader for the sections and symbols of the sound ELF files that compilers write."""

import struct
from pathlib import Path
from typing import NamedTuple


class Section(NamedTuple):
    offset: int
    size: int


class Elf:
    def __init__(self, path):
        self.image = Path(path).read_bytes()
        self.wide = self.image[4] == 2
        self.byte_order = "little" if self.image[5] == 1 else "big"
        table, entry_size, count, names = self.fields("40xQ10x3H" if self.wide else "32xI10x3H", 0)
        headers = [self.fields("I20x2Q" if self.wide else "I12x2I", table + i * entry_size)
                   for i in range(count)]
        self._by_index = [Section(offset, size) for _, offset, size in headers]
        self.sections = {self.text(self._by_index[names].offset + name): Section(offset, size)
                         for name, offset, size in headers}

    def fields(self, shape, offset):
        return struct.unpack_from(("<" if self.byte_order == "little" else ">") + shape, self.image, offset)

    def text(self, offset):
        return self.image[offset:self.image.index(0, offset)].decode()

    def constants(self):
        """The bytes of each initialized variable of a relocatable object, by name."""
        table, names = self.sections[".symtab"], self.sections[".strtab"]
        found = {}
        for entry in range(table.offset, table.offset + table.size, 24 if self.wide else 16):
            if self.wide:
                name, section, value, size = self.fields("I2xH2Q", entry)
            else:
                name, value, size, section = self.fields("3I2xH", entry)
            if section < len(self._by_index):
                start = self._by_index[section].offset + value
                found[self.text(names.offset + name)] = self.image[start:start + size]
        return found
