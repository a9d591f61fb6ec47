"""One lock for each device of a machine, whoever measures on it. The system frees it when its process ends."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from getpass import getuser
from pathlib import Path
from tempfile import mkstemp

from filelock import FileLock, Timeout

from aristotle.device.measure.settings import wait_seconds
from aristotle.errors import AristotleError

_WAIT_SECONDS = 600.0  # a whole `collect` fits
_SILENT_SECONDS = 0.5
_LONGEST_NOTE = 200


def pci_slot(domain: int, bus: int, device: int) -> str:
    """The name of a GPU's lock, which OpenCL and CUDA agree on however they number their devices."""
    return f"pci-{domain:04x}-{bus:02x}-{device:02x}"


def lock_folder() -> Path:
    """Not the temporary folder, which macOS, Windows and batch systems give to one user or job."""
    shared = os.environ.get("PROGRAMDATA", "C:/ProgramData") if sys.platform == "win32" else "/tmp"
    return Path(os.environ.get("ARISTOTLE_LOCKS") or shared).expanduser()


@contextmanager
def device_lock(slot: str, device_name: str, command: str, seconds: float = _WAIT_SECONDS) -> Iterator[None]:
    """Waits for another process that has the device, and says which. A process may take its own lock again."""
    seconds = wait_seconds(seconds)
    path = lock_folder() / f"aristotle-{slot}.lock"
    lock = FileLock(path, mode=0o666, thread_local=False, is_singleton=True)
    try:
        try:
            lock.acquire(min(seconds, _SILENT_SECONDS))
        except Timeout:
            if seconds > _SILENT_SECONDS:
                print(f"{device_name} is in use by {_holder(path)}; waiting up to {seconds:g} s.", file=sys.stderr)
            lock.acquire(max(0, seconds - _SILENT_SECONDS))
    except Timeout:
        fix = "try again when that has ended, or set ARISTOTLE_WAIT to more seconds"
        raise AristotleError(f"{device_name} is in use by {_holder(path)}; {fix}") from None
    except OSError as error:
        fix = "set ARISTOTLE_LOCKS to a folder that all who measure here can write to"
        raise AristotleError(f"cannot lock {device_name} ({error}); {fix}") from None
    try:
        with _noted(path, command):
            yield
    finally:
        lock.release()


@contextmanager
def _noted(lock: Path, command: str) -> Iterator[None]:
    """In a new file, since nothing that another user made in a shared folder is safe to write to."""
    for stale in _notes(lock):
        with suppress(OSError):
            stale.unlink()
    descriptor, name = mkstemp(".holder", f"{lock.name}.", lock.parent)
    try:
        with open(descriptor, "w", encoding="utf-8", errors="replace") as note:
            note.write(f"`aristotle {command}` (process {os.getpid()} of {_user()}, since {datetime.now():%H:%M:%S})")
        os.chmod(name, 0o644)
        yield
    finally:
        Path(name).unlink(missing_ok=True)


def _user() -> str:
    try:
        return getuser()
    except (KeyError, OSError):  # a container can run as a user without a name
        return f"user {os.getuid()}"


def _notes(lock: Path) -> list[Path]:
    return [path for path in lock.parent.glob(f"{lock.name}.*.holder") if path.is_file() and not path.is_symlink()]


def _holder(lock: Path) -> str:
    """By the newest note: another user's killed process leaves one that only that user can delete."""
    with suppress(OSError, ValueError):
        newest = max(_notes(lock), key=lambda path: path.stat().st_mtime_ns)
        with newest.open(encoding="utf-8", errors="replace") as note:
            if text := "".join(filter(str.isprintable, note.read(_LONGEST_NOTE))):
                return text
    return f"another process, which holds {lock}"
