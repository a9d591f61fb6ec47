"""The time and memory of `aristotle lint` on a folder, and on one with ten times the files. Needs Linux.

python -m benchmarks.speed.lint

The files are the applications' OpenCL kernels, each copy under another name so that no finding is remembered.
"""

import re
import subprocess
import sys
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic, sleep

from benchmarks import script_parser
from benchmarks.speed.prediction import COMMAND, resident_megabytes
from tests import ROOT

ORIGINALS = sorted((ROOT / "kernels/applications").glob("*.cl"))


def linted(files: int) -> float:
    with TemporaryDirectory() as folder:
        for number, path in enumerate(islice(cycle(ORIGINALS), files)):
            text = re.sub(r"(kernel void \w+)", rf"\1_{number}", path.read_text())
            Path(folder, f"{number}.cl").write_text(text)
        start, megabytes = monotonic(), 0.0
        with subprocess.Popen([*COMMAND, "lint", folder], stdout=subprocess.DEVNULL) as lint:
            while lint.poll() is None:
                with suppress(OSError, IndexError):  # a process ended meanwhile
                    megabytes = max(megabytes, resident_megabytes(lint.pid))
                sleep(0.1)
        seconds = monotonic() - start
    if lint.returncode > 1:
        sys.exit(lint.returncode)
    print(f"{files} files: {seconds:.1f} s, {megabytes:.0f} MB in all processes")
    return seconds


if __name__ == "__main__":
    script_parser(__doc__).parse_args()
    few, many = linted(len(ORIGINALS)), linted(10 * len(ORIGINALS))
    print(f"Ten times the files take {many / few:.1f} times as long.")
