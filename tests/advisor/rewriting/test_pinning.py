"""A rewrite compiles with the macros and types that it was made for, and with no others that would break it."""

import pyopencl as cl
import pytest

from aristotle.advisor.prediction.platforms import choose_platform
from aristotle.advisor.rewriting.files import rewrite_file
from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import read_source, sent_source
from aristotle.frontend.syntax.parser import parse
from aristotle.ir.tree import Input
from tests.advisor.rewriting.test_rewrite import TRANSPOSE, assert_same, kernel

WINDOW = "for (int i = 0; i <= 2*R; i++) s += a[x + i];"
DEFAULT = "#ifndef R\n#define R 1\n#endif"
TYPED = """#ifdef WIDE
typedef double real;
#else
typedef float real;
#endif
"""
HISTOGRAM = """#ifndef MASK
#define MASK 63
#endif
__kernel void k(__global const uint *data, __global uint *bins) { atomic_inc(&bins[data[get_global_id(0)] & MASK]); }
"""


def rewritten(text, stage=("a",)):
    own = rewrite_file(sent_source(text, Settings()), choose_platform("h100")[0], stage)
    assert own.refusals == []
    return own.text


def errors(text, *defines, language="opencl"):
    unit = parse(Input(text, language, defines=defines))
    return [problem.message for problem in (*unit.problems, *(k.function.problem for k in unit.kernels)) if problem]


@pytest.mark.parametrize(
    ("text", "define", "facts"),
    [
        (kernel(WINDOW, DEFAULT), "R=5", "R=1"),
        (kernel(WINDOW, DEFAULT).replace("\n", "\r\n"), "R=5", "R=1"),
        (kernel(WINDOW, f"// é, don't\n{DEFAULT}").rstrip(), "R=5", "R=1"),
        (kernel(f"\n{DEFAULT}\n{WINDOW}"), "R=5", "R=1"),
        (kernel("s = a[x] + a[x + W];", f"{DEFAULT}\n#define W (2*R + 1)"), "R=5", "R=1, W=(2*1 + 1)"),
        (kernel("s = a[x] + a[FAR(x)];", f"{DEFAULT}\n#define FAR(i) \\\n ((i) + R)"), "R=5", "R=1"),
        (kernel("s = a[x] + a[far(x)];", f"{DEFAULT}\nint far(int i) {{ return i + R; }}"), "R=5", "R=1"),
        (kernel("s = a[x] + a[x + far];", f"{DEFAULT}\n__constant int far = R;"), "R=5", "R=1"),
        (kernel("\n#ifdef SHIFT\nx += 9;\n#endif\ns = a[x] + a[x + 1];"), "SHIFT", "no SHIFT"),
        (
            kernel("s = a[x] + a[AT(x)];", "#if A\n#elif B\n#define AT(i) 2*i\n#else\n#define AT(i) i + 1\n#endif"),
            "B",
            "no A, no B",
        ),
    ],
)
def test_a_build_with_other_macros_fails(text, define, facts):
    new_text = rewritten(text)
    assert errors(new_text) == []
    assert errors(new_text, define) == [f'"k was rewritten for {facts}"']


@pytest.mark.parametrize(("before", "offset", "name"), [("enum { FAR = R };", "FAR", "R"), ("", "_R", "_R")])
def test_a_value_from_the_command_line_is_pinned_however_it_is_used(run, write, before, offset, name):
    new_text = run("rewrite", write("k.cl", kernel(f"s = a[x] + a[x + {offset}];", before)), f"-D{name}=2")[1]
    assert errors(new_text) == []
    assert errors(new_text, f"{name}=5") == [f'"k was rewritten for {name}=2"']


@pytest.mark.parametrize("value", ["", "0", "1"])
def test_a_switch_must_stay_on(value):
    text = kernel("\n#ifndef NEAR\nx += 9;\n#endif\ns = a[x] + a[x + 1];", f"#define NEAR {value}")
    assert "k was rewritten for NEAR" in errors(rewritten(text).replace("#define NEAR", "//"))[0]


@pytest.mark.parametrize(
    "text",
    [
        kernel("s = a[x] + a[x + 1];", "#ifndef GUARD\n#define GUARD") + "#endif\n",
        kernel("s = a[x] + a[x + 1]; // R", f"{DEFAULT}\nint other(int i) {{ return i + R; }}"),
        kernel("s = (a[x] + a[x + 1]) * SCALE;", "#ifndef SCALE\n#define SCALE 0.5f\n#endif"),
        kernel("s = a[x] + a[x + 1] + CHAR_BIT;\n#if __OPENCL_VERSION__ > 99 || defined(cl_khr_fp64)\ns++;\n#endif\n"),
        kernel("s = a[x] + a[x PLUS_ONE];", "#define PLUS_ONE * 1 + 1"),
    ],
)
def test_what_does_not_matter_or_is_the_compilers_is_not_checked(text):
    assert "was rewritten for" not in rewritten(text).replace("_", " ")


def test_a_header_that_was_not_found_cannot_change_the_tiles_unnoticed(write):
    path = write("k.cl", kernel(WINDOW, f'#include "config.h"\n{DEFAULT}'))
    own = rewrite_file(read_source(path, Settings()), choose_platform("h100")[0], None)
    assert "nothing comes from config.h (not found)" in own.fixes["k"].notes[-1]
    write("config.h", "#define R 5\n")
    problems = parse(read_source(write("k.cl", own.text), Settings()).input).problems
    assert [problem.message for problem in problems] == ['"k was rewritten for R=1"']


def test_bins_and_flat_pitches_are_pinned_too():
    assert errors(rewritten(HISTOGRAM, ("bins",)), "MASK=255") == ['"k was rewritten for MASK=63"']
    flat = rewritten(TRANSPOSE.format("[T*T]", "[first + lx]", "[lx*T + ly]"), None)
    assert errors(flat.replace("#define T 32", "#define T 64")) == ['"k was rewritten for T=32"']


def test_a_file_in_a_raw_string():
    new_text = rewritten(f'R"(\n{kernel(WINDOW, DEFAULT)})"\n')
    assert errors(new_text, "R=5") == ['"k was rewritten for R=1"']


def test_a_named_type_keeps_its_size_in_cuda():
    new_text = rewritten(TYPED + "__global__ void k(const real *a, real *o) { int x = threadIdx.x; o[x] = a[x / 2]; }")
    assert errors(new_text, language="cuda") == []
    assert "a was rewritten for 4 bytes" in errors(new_text, "WIDE", language="cuda")[0]


def test_a_real_compiler_agrees(cpu):
    text = TYPED + kernel(WINDOW, DEFAULT).replace("float", "real")
    new_text = rewritten(text)
    assert_same(text, new_text, Launch((512,), (256,), {"n": 500}))
    for option, message in (("-DR=5", "k was rewritten for R=1"), ("-DWIDE", "a_was_rewritten_for_4_bytes")):
        with pytest.raises(cl.RuntimeError, match=message):
            cl.Program(cl.Context([cpu.handle]), new_text).build([option])
