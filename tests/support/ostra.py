"""For the tests of ostra-cg: text logs made by hand, and running it."""

import functools
import importlib
import io
import sys
from pathlib import Path

from .commands import ROOT, run

OSTRA = ROOT / "ctracer/ostra"
DOOR = """#class:door
#field:_base.state:enum:int:0:0:32
#enum:0:SHUT
#enum:1:AJAR
#enum:2:OPEN
#field:count:integer:int:4:0:32
#field:addr:big-endian:__be32:8:0:32
#function:push::fs/door.c:10:d:0:0
#function:turn::fs/door.c:20:d:0:0
#function:wait::fs/door.c:30:d:0:0
#function:door_free::fs/door.c:40:d:0:0
#function:%3Cimg src=x%3E::a b.c:50:d:0:0
"""


def line(time, who, function, address, state, *ending):
    """A record. `time` is in microseconds, `who` a pid or (pid, context); an exit also has (entered, result)."""
    pid, context = who if isinstance(who, tuple) else (who, "task")
    entered, result = ending or (time, "")
    pointer = "ok:" + state if state else "null" if address == "0x0" else "bad"
    return (f"{time}000:0:{pid}:task{pid}:{context}:{'exit' if ending else 'entry'}:{function}:{address}:"
            f"{entered}000:{result}:{pointer}\n")


def log(*events, version=2, about=DOOR):
    """An event is the arguments of line(), or a line that starts with #."""
    records = [event for event in events if isinstance(event, tuple)]
    text = f"#ostra:{version}\n#kernel:6.1.0-test\n{about}"
    text += "".join(line(*event) if isinstance(event, tuple) else event + "\n" for event in events)
    return text + f"#end:{len(records)}:{max((event[0] for event in records), default=0)}000\n" * (version == 2)


def ostra(*arguments, **options):
    return run("/usr/bin/python3", "-B", OSTRA / "ostra-cg", *arguments, **options)


@functools.cache
def module(name):
    sys.path.insert(0, str(OSTRA))
    try:
        return importlib.import_module("ostra_" + name)
    finally:
        sys.path.remove(str(OSTRA))


def read(text):
    """The Trace of a log, in this process."""
    return module("trace").read_trace(io.BytesIO(text if isinstance(text, bytes) else text.encode()), None, None)


def report(text, directory="report", xref=None):
    """Write the report of a log, without the time that it takes to start Python."""
    directory = Path(directory)
    directory.mkdir(exist_ok=True)
    module("report").Report(read(text), directory, xref).write()
    return directory
