"""What the children in `test_children.py` do."""

import os
import signal
import sys
import time

from aristotle.errors import InputError
from aristotle.supervised import cap_memory


def echo(noise, pipe):
    while True:
        message = pipe.receive()
        os.write(1, noise.encode() + os.read(0, 100))
        pipe.send(message)


def refuse(pipe):
    raise InputError("grid", "too large")


def die(pipe):
    os.write(2, b"earlier words\n")
    pipe.send(None)
    how = pipe.receive()
    os.write(1, b"last words\n")
    if how == "signal":
        os.kill(os.getpid(), signal.SIGKILL)
    if how == "exit":
        os._exit(3)
    raise KeyError("x")


def spin(pipe):
    pipe.send(None)
    while True:
        pass


def stall(scratch, pipe):
    pipe.clean_up = lambda: os.remove(scratch)
    pipe.send(os.getpid())
    time.sleep(600)


def allocate(size_bytes, pipe):
    cap_memory(size_bytes)
    pipe.send(len(bytearray(size_bytes)))


def modules(pipe):
    pipe.send(list(sys.modules))
