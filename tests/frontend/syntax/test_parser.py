import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Thread
from time import monotonic, sleep

import pytest

from aristotle.errors import InputError
from aristotle.frontend.syntax import limits
from aristotle.frontend.syntax.parser import PARSER, parse
from aristotle.frontend.syntax.worker import packed
from aristotle.ir.tree import Input
from tests.frontend.syntax.trees import only, opencl, statements, walk

GOOD = "kernel void k(int i) { i = 1; }"
BOMB = "#define A0 1,\n" + "".join(f"#define A{n + 1} A{n} A{n}\n" for n in range(40))


def refusal(text, **options):
    with pytest.raises(InputError) as caught:
        opencl(text, **options)
    assert only(opencl(GOOD)).name == "k"
    return str(caught.value)


def test_an_oversized_text():
    assert refusal("é" * (3 << 20), path="big.cl") == "big.cl: the text is too large: the limit is 4 MiB"


def test_a_crash(capfd):
    assert refusal("#pragma clang __debug crash\n").startswith("source: the parser crashed")
    assert capfd.readouterr() == ("", "")


def test_the_time_cap(monkeypatch):
    monkeypatch.setattr(limits, "NAMELESS_SECONDS", 0.3)
    with pytest.raises(InputError, match=r"more than 0\.3 s of processor time"):
        opencl(BOMB + "constant int a[] = {A40};")
    monkeypatch.undo()
    assert only(opencl(GOOD)).name == "k"


@pytest.mark.skipif(sys.platform == "win32", reason="it needs named pipes")
def test_time_spent_waiting_is_not_counted(monkeypatch, tmp_path):
    """As on a loaded machine, the parser works only now and then, and needs longer than its cap."""
    pipes = [tmp_path / f"{number}.h" for number in range(4)]
    for pipe in pipes:
        os.mkfifo(pipe)

    def feed():
        for pipe in pipes:
            with pipe.open("w") as file:
                sleep(0.6)
                file.write("#if A19 1\n#endif\n")

    Thread(target=feed, daemon=True).start()
    monkeypatch.setattr(limits, "FILE_SECONDS", 2)
    text = BOMB.replace("1,", "1 +") + "".join(f'#include "{pipe.name}"\n' for pipe in pipes) + GOOD
    assert only(opencl(text, path=str(tmp_path / "k.cl"))).name == "k"


@pytest.mark.skipif(sys.platform == "win32", reason="it needs named pipes")
def test_a_blocked_parser_is_ended(monkeypatch, tmp_path):
    os.mkfifo(tmp_path / "pipe.h")
    monkeypatch.setattr(limits, "FILE_SECONDS", 0.3)
    assert "blocked for 0.3 s" in refusal('#include "pipe.h"', path=str(tmp_path / "k.cl"))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
def test_the_memory_cap(monkeypatch):
    monkeypatch.setattr(limits, "MOST_MEMORY_BYTES", 512 << 20)
    PARSER.stop()
    try:
        assert "512 MiB of memory" in refusal(BOMB + "#define ID(x) x\nID(A40)", path="bomb.cl")
    finally:
        PARSER.stop()


def test_an_include_cycle(tmp_path):
    (tmp_path / "a.h").write_text('#include "a.h"\n#include "a.h"\n')
    assert "cycle" in refusal('#include "a.h"', path=str(tmp_path / "k.cl"))


@pytest.mark.parametrize("code", ["(" * 300 + "i" + ")" * 300, "+".join("i" * 2000)], ids=["brackets", "sum"])
def test_nesting_that_is_too_deep(code):
    assert "nested" in refusal(f"kernel void k(int i) {{ {code}; }}")


def test_a_long_sum():
    unit = opencl(f"kernel void k(int i) {{ {'+'.join('i' * 500)}; }}")
    for copy in (unit, pickle.loads(packed(unit))[-1]):
        assert sum(node.kind == "binary" for node in walk(only(copy).body)) == 499


@pytest.mark.parametrize("language", ["opencl", "cuda", "cuda"])  # the second time with the precompiled prelude
@pytest.mark.parametrize(
    "lines",
    [
        '#include "{path}"',
        "#include <{path}>",
        '#include "{path.name}"',
        '#include "../..{path}"',
        '#include_next "{path}"',
        '#define NAME "{path}"\n#include NAME',
        '#if __has_include("{path}")\n#define SECRET 7\n#endif',
    ],
)
def test_text_without_a_path_sees_no_file(tmp_path, monkeypatch, language, lines):
    path = tmp_path / "secret.h"
    path.write_text("#define SECRET 7\n")
    monkeypatch.chdir(tmp_path)
    kernel = "kernel" if language == "opencl" else "__global__"
    given = Input(f"{lines.format(path=path)}\n{kernel} void k() {{ SECRET; }}", language, include_folders=(".",))
    assert "SECRET" in parse(given._replace(forced_includes=(str(path),))).kernels[0].function.problem.message
    assert statements(only(parse(given._replace(path="/tmp/k")))) == ["7"]


@pytest.mark.parametrize("language", ["opencl", "cuda", "cuda"])
@pytest.mark.parametrize("header", ["broken.h", "absent.h"])
def test_an_error_in_a_forced_include_is_blamed_on_no_kernel(tmp_path, language, header):
    (tmp_path / "broken.h").write_text("void host(void) { undeclared_t x; }\n")
    kernel = "kernel" if language == "opencl" else "__global__"
    # Long enough to cover any offset in clang's command line.
    text = f"{kernel} void k(int i) {{ i = 1; {' ' * 50_000} }}"
    unit = parse(Input(text, language, str(tmp_path / "k"), forced_includes=(str(tmp_path / header),)))
    assert statements(only(unit)) == ["(= i 1)"]
    assert len(unit.problems) == 1
    assert unit.problems[0].span.path


@pytest.mark.parametrize(
    ("headers", "assumed"),
    [
        ("stdio.h", ()),
        ("config.h config.h math.h", ("nothing comes from config.h (not found)",)),
        ("a.h b.h c.h d.h e.h", ("nothing comes from a.h, b.h, c.h and 2 more (not found)",)),
    ],
)
def test_a_missing_header_is_listed_as_an_assumption(headers, assumed):
    unit = opencl("".join(f'#include "{name}"\n' for name in headers.split()) + GOOD)
    assert unit.kernels[0].assumed == assumed


def test_threads():
    with ThreadPoolExecutor(4) as pool:
        names = pool.map(lambda n: only(opencl(f"kernel void k{n}() {{ }}")).name, range(12))
        assert list(names) == [f"k{n}" for n in range(12)]


SCRIPT = """
import multiprocessing, os, sys
from aristotle.frontend.syntax.parser import PARSER, parse
from aristotle.ir.tree import Input

def work():
    assert parse(Input("kernel void k() {}", "opencl")).kernels
    print(PARSER.scratch_folder, flush=True)

work()
daemon = multiprocessing.get_context("fork").Process(target=work, daemon=True)
daemon.start()
daemon.join()
work()
assert not any("clang" in name for name in sys.modules)
os._exit(0)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it forks")
def test_each_process_has_its_own_child_which_ends_with_it():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True, timeout=60)
    first, forked, again = done.stdout.splitlines()
    assert first == again != forked
    deadline = monotonic() + 10
    while os.path.exists(first) or os.path.exists(forked):  # removing its folder is the last thing that a child does
        assert monotonic() < deadline
        sleep(0.02)
