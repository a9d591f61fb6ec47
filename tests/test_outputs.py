import errno
import gzip
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest

from aristotle.errors import AristotleError
from aristotle.outputs import FileKind, check_output, write_output, write_whole

TEXT = FileKind("text", bytes.isascii)
NOBODY = 65534
KERNEL = "kernel void k(global float *a) { a[get_global_id(0)] *= 2; }\n"
RELEASED = Path(__file__).parent / "released" / "6d194a4"
RECORDING = RELEASED / "blur.npz"
COMMANDS = {
    "out.aristotle": ("export",),
    "out.csv": ("export",),
    "out.s": ("schedule", "k.cl", "--time-limit", 0, "-o"),
    "out.png": ("occupancy", "--arch", "sm_90", "--group", 64, "--plot"),
    "out.svg": ("probe", "--platform", "h100", "--only", "sum", "--plot"),
    "out.pdf": ("profile", RECORDING, "--plot"),
    "out.json": ("profile", RECORDING, "--trace"),
    "out.npz": ("profile", "k.cl", "--device", "cpu", "--grid", 256, "--group", 64, "--no-stage", "--save"),
}
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's file")


@pytest.fixture
def project(write, home):
    shutil.copytree(RELEASED / "home", home)
    write("k.cl", KERNEL)
    return write


def arrays():
    np.savez(content := BytesIO(), facts=[1])
    return content.getvalue()


@contextmanager
def room_for(size_bytes):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_file_of_another_kind_is_refused_before_the_work(run, project, name):
    others = (KERNEL, b"SQLite format 3\0", gzip.compress(b"mine"), "a,b\n1,2\n", '{"a": 1}', "<p><svg>", arrays())
    for other in others:
        before = project(name, other).read_bytes()
        status, out, err = run(*COMMANDS[name], name)
        assert (status, out, Path(name).read_bytes()) == (2, "", before) and "--force" in err


@pytest.mark.parametrize("name", COMMANDS)
def test_force_replaces_any_file_and_its_own_kind_needs_none(run, project, name):
    path = project("real", KERNEL)
    path.chmod(0o640)
    os.symlink(path, name)
    for force in (["--force"], []):
        inode = path.stat().st_ino
        assert run(*COMMANDS[name], name, *force)[0] == 0
        assert path.stat().st_ino != inode and path.stat().st_size > len(KERNEL)
    assert (path.stat().st_mode & 0o777, Path(name).is_symlink()) == (0o640, True)
    assert set(os.listdir()) == {"home", "k.cl", "real", name}


def test_an_input_is_never_replaced(run, project):
    os.link("k.cl", "k.s")
    os.symlink("k.cl", "k.png")
    project("a.npz", arrays())
    for command in (
        ("schedule", "k.cl", "-o", "k.s"),
        ("occupancy", "k.cl", "--plot", "k.png"),
        ("profile", "k.cl", "--input", "a=a.npz", "--save", "a.npz"),
    ):
        status, _, err = run(*command, "--force")
        assert status == 2 and "reads that file" in err


def test_two_outputs_cannot_be_one_file(run, project):
    os.symlink("a.json", "a.png")
    status, _, err = run("profile", RECORDING, "--trace", "a.json", "--plot", "a.png", "--force")
    assert (status, Path("a.json").exists()) == (2, False) and "same file" in err


def test_a_full_disk_leaves_the_earlier_output(run, project):
    assert run("profile", RECORDING, "--trace", project("t.json"))[0] == 0  # an empty file is of any kind
    before = Path("t.json").read_bytes()
    with room_for(100):
        status, _, err = run("profile", RECORDING, "--trace", "t.json")
    assert (status, Path("t.json").read_bytes()) == (2, before) and "cannot write t.json" in err
    assert set(os.listdir()) == {"home", "k.cl", "t.json"}


def test_an_export_can_go_to_standard_output(run, project):
    run("export", "plain")
    command = [sys.executable, "-m", "aristotle", "export", "/dev/stdout"]
    assert subprocess.run(command, capture_output=True, check=True).stdout == Path("plain").read_bytes()


def test_streams_are_written_and_not_replaced(write):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_output(Path("pipe"), TEXT, b"new")
        assert reader.read() == b"new"
    with write("log", b"\xff").open("ab") as log:
        write_output(Path(f"/dev/fd/{log.fileno()}"), TEXT, b"new")
    check_output(Path(os.devnull), TEXT)
    assert Path("log").read_bytes() == b"\xffnew" and Path("pipe").is_fifo()


def test_hard_links_stay_one_file_and_a_failure_is_undone(write):
    os.link(write("a", "old text"), "b")
    with room_for(10), pytest.raises(AristotleError, match="too large"):
        write_output(Path("a"), TEXT, b"new" * 10)
    assert Path("b").read_text() == "old text"
    write_output(Path("a"), TEXT, b"new")
    assert (Path("b").read_text(), sorted(os.listdir())) == ("new", ["a", "b"])


def test_a_failure_that_cannot_be_undone_names_the_copy(write, monkeypatch):
    def fail(descriptor):
        if os.fstat(descriptor).st_nlink > 1:
            raise OSError(errno.EIO, "Input/output error")

    os.link(write("a", "old"), "b")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(AristotleError, match="old content is in") as caught:
        write_output(Path("a"), TEXT, b"new")
    assert Path(str(caught.value).split()[-1]).read_text() == "old"


def test_a_model_leaves_its_hard_linked_backup_alone(write):
    os.link(write("model", "old"), "backup")
    write_whole(Path("model"), b"new")
    assert (Path("model").read_text(), Path("backup").read_text()) == ("new", "old")


def test_a_file_that_is_a_mount_is_written_in_place(write, monkeypatch):
    def busy(*_):
        raise OSError(errno.EBUSY, "Device or resource busy")

    monkeypatch.setattr(Path, "replace", busy)
    write_output(write("a", "old"), TEXT, b"new")
    assert (Path("a").read_text(), os.listdir()) == ("new", ["a"])


def test_a_read_only_file_is_refused(write):
    write("a", "old").chmod(0o444)
    with pytest.raises(AristotleError, match="read-only"):
        write_output(Path("a"), TEXT, b"new", force=True)


def test_the_longest_name_can_be_written(write):
    write_output(path := write("a" * 255, "old"), TEXT, b"new")
    assert path.read_text() == "new"


@as_root
def test_root_keeps_the_owner(write):
    os.chown(path := write("a", "old"), NOBODY, NOBODY)
    write_output(path, TEXT, b"new")
    assert (path.stat().st_uid, path.stat().st_gid, path.read_text()) == (NOBODY, NOBODY, "new")


@as_root
@pytest.mark.parametrize("folder_mode", [0o777, 0o755])
def test_a_colleague_keeps_the_owner_even_in_a_closed_folder(folder_mode):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, folder_mode)
        (path := Path(folder, "a")).write_text("old")
        path.chmod(0o666)
        code = f"os.setuid({NOBODY}); write_output(Path({str(path)!r}), TEXT, b'new')"
        assert in_child(code) == 0
        assert (path.stat().st_uid, path.read_text(), os.listdir(folder)) == (0, "new", ["a"])


def in_child(code):
    start = "import os; from aristotle.outputs import *; TEXT = FileKind('text', bytes.isascii); "
    return subprocess.run([sys.executable, "-c", start + code]).returncode


def signalled_while_writing(number):
    # A shell's background job, or nohup, hands these down as ignored.
    usual = "import signal; signal.signal(2, signal.default_int_handler); signal.signal(1, signal.SIG_DFL)"
    return in_child(
        f"{usual}; os.fsync = lambda _: os.kill(os.getpid(), {number}); write_output(Path('a'), TEXT, b'new')"
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_waits_for_the_write(write, number):
    write("a", "old")
    assert (signalled_while_writing(number), Path("a").read_text(), os.listdir()) == (-number, "new", ["a"])


def test_a_kill_leaves_the_old_file_and_a_part_that_a_later_write_removes(write):
    write("a", "old")
    assert (signalled_while_writing(signal.SIGKILL), Path("a").read_text()) == (-signal.SIGKILL, "old")
    (part,) = Path().glob(".a.*")
    os.utime(part, (0, 0))
    write_output(Path("a"), TEXT, b"new")
    assert os.listdir() == ["a"]
