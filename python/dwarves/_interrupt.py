"""Ctrl-C during a long call into the library."""

import threading
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def interruptibly(call: Callable[[bytearray], Result]) -> Result:
    """Python handles signals only in its main thread, and not while that is in C. So the call gets another thread.

    Its argument is one byte, which becomes 1 when nobody waits for the result any more.
    """
    abandoned = bytearray(1)
    results: list[Result] = []
    failures: list[BaseException] = []

    def work() -> None:
        try:
            results.append(call(abandoned))
        except BaseException as failure:
            failures.append(failure)

    if threading.current_thread() is not threading.main_thread():
        return call(abandoned)
    worker = threading.Thread(target=work, name="dwarves", daemon=True)
    try:
        try:
            worker.start()
        except RuntimeError:  # Python is exiting, or there may be no more threads.
            return call(abandoned)
        worker.join()
    except BaseException:
        abandoned[0] = 1
        raise
    if failures:
        raise failures.pop()
    return results.pop()
