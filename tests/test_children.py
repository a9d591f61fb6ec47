import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

from aristotle.children import Child, ChildEnded, Overrun, answering, cpu_cap, run_capped
from aristotle.errors import InputError
from aristotle.tools.occupancy import amd_tools
from tests import ROOT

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


@contextmanager
def started(task, *arguments, **options):
    child = Child(f"tests.child_tasks:{task}", *arguments, **options)
    try:
        yield child
    finally:
        child.stop()


def until_gone(pid):
    with suppress(psutil.NoSuchProcess):
        deadline = time.monotonic() + 20
        while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)


def test_messages_of_any_size_pass_whatever_the_child_prints_or_reads(capfd):
    messages = [None, b"", bytes(range(256)) * 20_000, "é"]
    with started("echo", "noise\n") as child:
        for message in messages:
            child.send(message)
        assert [child.receive(60) for _ in messages] == messages
    assert capfd.readouterr() == ("", "noise\n" * 4)


def test_a_refusal_is_raised_in_the_parent():
    with started("refuse") as child, pytest.raises(InputError, match="grid: too large"):
        child.receive()


@pytest.mark.skipif(sys.platform == "win32", reason="it has no signals")
@pytest.mark.parametrize(
    ("how", "cause", "output"),
    [("signal", "crashed (Killed", ""), ("exit", "ended with status 3", ""), ("raise", "ended with status 1", "'x'")],
)
def test_the_cause_of_death_has_only_the_output_since_the_last_message(capfd, how, cause, output):
    with started("die", is_quiet=True) as child:
        child.receive()
        child.send(how)
        with pytest.raises(ChildEnded) as caught:
            child.receive(60)
        child.send("to the dead")
    assert str(caught.value).startswith(cause)
    assert caught.value.output.startswith("last words") and caught.value.output.endswith(output)
    assert capfd.readouterr() == ("", "")


def test_only_a_child_with_a_message_answers():
    with started("echo", "") as silent, started("echo", "") as asked:
        asked.send(1)
        assert answering([silent, asked], 60) == [asked]
        with pytest.raises(Overrun, match=r"no answer in 0\.1 s"):
            silent.receive(0.1)
    assert silent.process.returncode is not None


def test_the_cap_on_processor_time_is_the_cause_and_not_the_death_that_it_brings():
    with started("spin") as child:
        child.receive()
        with pytest.raises(Overrun, match=r"more than 0\.2 s of processor time"), cpu_cap(child.process, 0.2):
            child.receive()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
def test_the_memory_cap():
    with started("allocate", 1 << 30, is_quiet=True, is_bare=True) as child, pytest.raises(ChildEnded) as caught:
        child.receive()
    assert caught.value.output.endswith("MemoryError")


def test_a_bare_child_has_no_numpy_and_does_not_inherit_modules():
    with started("modules", is_bare=True) as child:
        assert {"numpy", "site", "pytest", "multiprocessing"}.isdisjoint(child.receive())


@pytest.mark.skipif(sys.platform == "win32", reason="it has no signals")
def test_ctrl_c_is_left_to_the_parent():
    with started("echo", "") as child:
        for number in range(2):
            child.send(number)
            assert child.receive(60) == number
            child.process.send_signal(signal.SIGINT)


UNGUARDED_SCRIPT = """
import os, sys
from aristotle.children import Child
child = Child("tests.child_tasks:stall", sys.argv[1])
print(child.receive(), flush=True)
os._exit(0)
"""


def test_a_busy_child_cleans_up_and_ends_with_a_script_that_has_no_main_guard(tmp_path):
    script, scratch = tmp_path / "script.py", tmp_path / "scratch"
    script.write_text(UNGUARDED_SCRIPT)
    scratch.touch()
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    until_gone(int(subprocess.check_output([sys.executable, script, scratch], env=environment, timeout=60)))
    assert not scratch.exists()
