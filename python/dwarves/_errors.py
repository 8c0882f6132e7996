"""An exception for each value of enum dwarves_error_code."""

import os
from typing import Any, NoReturn


class Error(Exception):
    """A failure. Its message names the file and the cause, and the cure when that is known."""

    code = 0
    """The value of enum dwarves_error_code."""
    file: str | None = None
    """The file, or archive member, that it is about."""


class BadInputError(Error):
    """A file is damaged, or of the wrong kind."""

    code = 1


class NoMemoryError(Error, MemoryError):
    """Memory ran out."""

    code = 2


class SystemCallError(Error, OSError):
    """The system refused something, such as opening a file. errno tells why."""

    code = 3

    def __reduce__(self) -> tuple[Any, ...]:
        """OSError would pickle errno only if it were among the args."""
        return type(self), self.args, vars(self) | {"errno": self.errno, "strerror": self.strerror}

    def __str__(self) -> str:
        return str(self.args[0])


class NoDebugInfoError(Error):
    """A file has no DWARF or BTF, or lacks the definition of a type."""

    code = 4


class NotFoundError(Error, KeyError):
    """There is no such type, member, function or address."""

    code = 5

    def __str__(self) -> str:
        return str(self.args[0])


class UnsupportedError(Error):
    """The input is sound, but this release cannot use it."""

    code = 6


class LimitError(Error):
    """The input is past one of the documented limits."""

    code = 7


class BadArgumentError(Error, ValueError):
    """The caller's mistake, such as a name that several types have."""

    code = 8


class Remark(UserWarning):
    """Something was guessed or left out, although the call succeeded."""


NO_BTF, NO_BTF_BASE = 9, 10
BY_CODE = {each.code: each for each in Error.__subclasses__()} | {NO_BTF: NoDebugInfoError,
                                                                  NO_BTF_BASE: NoDebugInfoError}


def from_code(code: int, message: str, file: str | None = None, errno: int = 0) -> Error:
    error = BY_CODE.get(code, Error)(message)
    error.code, error.file = code, file
    if isinstance(error, SystemCallError):
        error.errno, error.strerror = errno, os.strerror(errno)
    return error


def raise_mistakes(path: str | os.PathLike[str] | None, mistakes: list[tuple[int, str]]) -> NoReturn:
    file = None if path is None else os.fsdecode(path)
    lines = (f"{file or 'budget'}:{line}: {message}" for line, message in mistakes)
    raise from_code(BadInputError.code, "\n".join(lines), file)
