import time

import pytest

from aristotle.errors import InputError
from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import sent_source

KERNEL = "kernel void k() {}\n"


def launch(comment):
    text = f"{comment}\n{KERNEL}"
    last = text.count("\n")
    return sent_source(text, Settings()).launch_for("k", last, 0, last)


@pytest.mark.parametrize(
    "comment",
    [
        "// aristotle: group=16x8 grid=2048,1024 n=2048",
        "//Aristotle : GROUP = 16 X 8, Grid = 2048, 1024, n = 2048\r",
        "/* aristotle: group=16\u00d78; grid=(2048, 1024); n=2048; */",
        "/** aristotle: group=16x8\n *  grid=2048x1024 n=2048\n * It multiplies.\n */",
        "/* It multiplies.\n * aristotle: group=16,8 grid=2048,1024 n=2048 -- as the host does\n */",
        "/// aristotle: n=1 group=16x8\n// aristotle: n=2048 grid=2048x1024.",
        "int million = 1'000'000, quote = '\"', half = 5'0; // aristotle: group=16x8 grid=2048,1024 n=2048",
    ],
)
def test_spellings(comment):
    assert launch(comment) == Launch((2048, 1024), (16, 8), {"n": 2048})


@pytest.mark.parametrize(
    "text",
    [
        'char *s = "// aristotle: n=1";',
        'char *s = "\\" /* aristotle: n=1 */";',
        'char *s = R"x(\n)" // aristotle: n=1\n)x";',
        "// see aristotle: n=1",
    ],
)
def test_what_is_not_a_directive(text):
    assert launch(text) == Launch()


@pytest.mark.parametrize(
    "items", ["group=16x", "group=0", "grid=1,2,3,4", "n=", "n=1.5", "n=2,048", "n 5", "ignore=301", "ignore LM301"]
)
def test_a_malformed_comment_names_its_line(items):
    with pytest.raises(InputError, match=r"^source:3: in the aristotle comment"):
        launch(f"/*\r\n*/\r\n// aristotle: {items}")


def test_comments_belong_to_their_kernel_and_the_first_serve_the_file():
    text = """#define KERNEL __kernel
        // aristotle: group=8 n=1
        kernel void a() {
            // aristotle: m=2
        } // aristotle: p=3
        // aristotle: n=4 q=4
        kernel void b() {}
        kernel void c() {}"""
    source = sent_source(text, Settings(Launch(args={"q": 9})))
    assert source.launch_for("a", 3, 0, 5) == Launch(None, (8,), {"n": 1, "m": 2, "p": 3, "q": 9})
    assert source.launch_for("b", 7, 5, 7) == Launch(None, (8,), {"n": 4, "q": 9})
    assert source.launch_for("c", 8, 7, 8) == Launch(None, (8,), {"n": 1, "q": 9})


@pytest.mark.parametrize("piece", ["/*", '"\\', 'R"(', " ", "// aristotle: n=1\n"])
def test_odd_text_takes_linear_time(piece):
    start = time.process_time()
    sent_source("// aristotle: n=1" + " " * 50_000 + "\n" + piece * (100_000 // len(piece)), Settings())
    assert time.process_time() - start < 2
