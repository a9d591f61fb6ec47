import sys

import pytest

from aristotle.tools.occupancy import amd_tools
from aristotle.watchdog import Overrun, run_capped

WORK_AND_WAIT = """
import time
for _ in range(8):
    start = time.process_time()
    while time.process_time() < start + 0.03: pass
    time.sleep(0.2)
print(input())
"""


def python(code):
    return [sys.executable, "-S", "-c", code]


def test_a_compiler_that_waits_for_its_turn_is_not_ended(monkeypatch):
    monkeypatch.setattr(amd_tools, "MOST_SECONDS", 1)
    assert amd_tools.run(python(WORK_AND_WAIT), "done") == "done\n"


def test_a_grandchild_is_counted_and_ended():
    """It holds the pipes, so the call would never return if it lived on."""
    with pytest.raises(Overrun, match=r"more than 0\.5 s of processor time"):
        run_capped(python(f"import subprocess; subprocess.run({python('while True: pass')!r})"), 0.5)
