"""The kernel view, in Chromium and Firefox, against a real server."""

import re
import shutil
import subprocess
from importlib.resources import files
from pathlib import Path

import pytest
from playwright.sync_api import expect

import aristotle
from tests.app.cli.test_tables import TABLE
from tests.app.server.browsing import (
    LAPTOP,
    PHONE,
    analyse,
    answered,
    assert_accessible,
    copied,
    editor,
    held_back,
    opened,
    paste,
    settled,
    source_in,
    tab_to,
)
from tests.app.server.running import FLIP

MARKUP = "<img src=x onerror=alert(1)><b id=made>x</b>"
GEMV = files("aristotle.kernels.applications").joinpath("gemv.cl").read_text()
LAUNCHED = Path(__file__).with_name("launched_blur.cu").read_text()
HISTOGRAM = "kernel void tally(global const uchar *in, global int *bins) { atomic_inc(&bins[in[get_global_id(0)]]); }"
TYPED = "kernel void twice(global REAL *a) { a[get_global_id(0)] = a[get_global_id(0) + RADIUS]*2; }"
RACE = """kernel void reverse(global float *a) {
    local float t[64];
    t[get_local_id(0)] = a[get_global_id(0)];
    a[get_global_id(0)] = t[63 - get_local_id(0)];
}"""
EMPTY = "#predict?source="  # with no example to wait for


@pytest.fixture
def page(browser, server):
    with opened(browser, server, EMPTY) as own:
        expect(own.locator("#example option").last).to_contain_text("MAPs")
        yield own


def test_the_advice_leads_and_the_tuned_source_can_be_copied(page, server):
    request = {"source": GEMV, "args": {"rows": 65536, "cols": 1024}}
    analyse(page, GEMV, args="rows = 65536, cols=1024")
    answer = aristotle.predict(**request)
    expect(page.locator(".judged")).to_have_text("gemv on h100")
    expect(page.locator("#verdict .headline")).to_have_text(answer.best.advice.partition(". ")[0] + ".")
    expect(page.get_by_role("row", name="Best with local memory")).to_contain_text(
        f"{answer.best.with_local.speedup:.2f}"
    )
    expect(page.locator("#verdict li")).to_have_count(len(server.ask("/candidates", request).json))
    expect(page.locator("#devices tbody th")).to_have_text(["h100", "h200", "xeon-pocl"])
    expect(page.locator("#staging .headline")).to_contain_text(f"gain {answer.speedup:.2f}")
    expect(page.locator(".cm-lintRange-warning")).to_have_text("row[c]")
    expect(page.locator("#touches")).to_contain_text("32 sectors where 4 would do")
    expect(page.locator("#banks figcaption b").first).to_have_text("8-way conflict")
    expect(page.locator("#sweep [aria-current]")).to_contain_text(f"{answer.speedup:.2f}")
    assert copied(page, page.get_by_role("button", name="Copy the tuned source")) == aristotle.tune(**request)["source"]
    # As on a page that came over plain HTTP from another machine.
    page.evaluate("""() => {
        navigator.clipboard.writeText = window.copied = undefined;
        addEventListener("copy", () => window.copied = document.activeElement.value);
    }""")
    assert (
        copied(page, page.get_by_role("button", name="Copy the staged source"))
        == server.ask("/rewrite", request).json["source"]
    )
    settled(page)
    assert_accessible(page)
    page.locator("#hints li", has_text="LM201").get_by_role("button").click()
    page.keyboard.type("gone")
    expect(editor(page)).not_to_contain_text("row[c]")
    page.keyboard.press("Control+z")
    expect(editor(page)).to_contain_text("row[c]")


def test_a_copied_file_is_for_its_own_launch_and_compiles(page, tmp_path):
    analyse(page, LAUNCHED)
    expect(page.locator("#verdict")).to_contain_text("blocks of 32\u00d78")
    text = copied(page, page.get_by_role("button", name="Copy the tuned source"))
    assert "blockDim.x == 32 && blockDim.y == 8" in text and "dim3 block(32, 8)" in text
    if shutil.which("nvcc"):
        (tmp_path / "copied.cu").write_text(text)
        subprocess.run(["nvcc", "-c", "copied.cu"], cwd=tmp_path, check=True)
    paste(page, FLIP)
    page.evaluate("window.copied = null")
    page.locator("#tuned button", has_text="Copy the tuned source").click(force=True)
    assert page.evaluate("window.copied") is None


def test_the_address_keeps_the_question(page, browser, server):
    analyse(page, FLIP, args="n=1024")
    page.get_by_label("Another device").select_option("a100")
    page.get_by_role("button", name="Answer for it").click()
    expect(page.locator(".judged")).to_have_text("flip on a100, which was never measured")
    link = page.url
    analyse(page, HISTOGRAM, args="")
    expect(page.locator(".judged")).to_contain_text("tally")
    page.evaluate("history.back()")
    expect(page.locator(".judged")).to_contain_text("flip on a100")
    expect(page.locator("#args")).to_have_value("n=1024")
    editor(page).focus()
    page.keyboard.type("// \u00e9 not yet analysed ")
    page.reload()
    expect(editor(page)).to_contain_text("// \u00e9 not yet analysed")
    with opened(browser, server, link.removeprefix(f"{server.address}/")) as other:
        expect(other.locator(".judged")).to_contain_text("flip on a100")
        assert source_in(other).strip() == FLIP.strip()
        other.evaluate("location.hash = location.hash.slice(0, -40)")
        expect(other.get_by_role("alert")).to_contain_text("cut short")


def test_late_devices_take_the_focus_back_only_if_it_was_lost(page):
    analyse(page, FLIP, args="n=1024")
    settled(page)
    page.get_by_role("radio", name="h200").check()
    expect(page.locator(".judged")).to_have_text("flip on h200")
    settled(page)
    expect(page.get_by_role("radio", name="h200")).to_be_focused()
    with held_back(page, "compare"):
        page.get_by_role("radio", name="h100").check()
        expect(page.locator(".judged")).to_have_text("flip on h100")
        page.locator("#args").focus()
    settled(page)
    assert page.evaluate("document.activeElement.id") == "args"


def test_an_example_takes_neither_my_code_nor_my_fields(page):
    paste(page, FLIP)
    page.locator("#group").fill("32x4")
    page.locator("#example").focus()
    page.keyboard.press("ArrowDown")
    expect(editor(page)).to_contain_text("sgemm")
    page.keyboard.press("ArrowUp")
    expect(editor(page)).to_contain_text("flip")
    expect(page.locator("#group")).to_have_value("32x4")
    page.locator("#example").select_option("Matrix multiply")
    example = source_in(page)
    page.locator("#group").fill("")
    page.locator("#group").fill("16x16")
    paste(page, example)
    expect(page.locator("#args")).to_have_value("")
    expect(page.locator("#group")).to_have_value("16x16")
    expect(page.locator("#example")).to_have_value("")


def test_a_grid_says_what_it_counts(page):
    analyse(
        page, FLIP.replace("    out[", "    if (x < n && y < n) out["), args="n=4096", group="16x16", grid="256x256"
    )
    expect(page.get_by_role("alert")).to_contain_text("give it under Blocks in the grid")
    expect(page.get_by_label("Or threads in all")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Blocks in the grid").fill("256x256")
    analyse(page, grid="")
    expect(page.locator("#verdict")).to_contain_text(
        "256\u00d7256 blocks of 16\u00d716, which is 4096\u00d74096 threads"
    )


def test_the_sizes_of_a_map_are_used_or_refused(page):
    page.get_by_role("radio", name="MAPs").check()
    page.get_by_role("checkbox", name="408").check()
    analyse(page, args="n=256")
    expect(page.locator("#verdict")).to_contain_text("256\u00d7256 threads")
    for fields, problem in (({"grid": "512x512"}, "either n or the grid"), ({"args": "banana=7"}, "no size 'banana'")):
        analyse(page, **fields)
        expect(page.get_by_role("alert")).to_contain_text(problem)


MACROS = {
    'REAL="unsigned int" RADIUS=(4 + 4)': ["REAL=unsigned int", "RADIUS=(4 + 4)"],
    "REAL=unsigned char FAST": ["REAL=unsigned char", "FAST"],
    "-D TILE = 16, -DFAST -D'T=struct pair'": ["TILE=16", "FAST", "T=struct pair"],
    "N=4 * M SQ(a, b)=((a) == (b)) T=struct pair": ["N=4 * M", "SQ(a,b)=((a) == (b))", "T=struct pair"],
    'NAME="\\"a b\\"" EMPTY=': ['NAME="a b"', "EMPTY="],
}


def test_macros_are_read_as_a_compiler_reads_them(page):
    read = "async (texts) => texts.map((await import('./page/macros.js')).readMacros)"
    assert page.evaluate(read, list(MACROS)) == list(MACROS.values())
    analyse(page, TYPED)
    page.get_by_role("button", name="Give their values").click()
    expect(page.locator("#defines")).to_be_focused()
    expect(page.locator("#defines")).to_have_value("REAL=float RADIUS=2")
    analyse(page, defines="REAL=unsigned char RADIUS=(4 + 4)")
    expect(page.locator("#macros")).to_contain_text("#define REAL unsigned char")
    expect(page.locator("#touches")).to_contain_text("A request takes 1 sector")


def test_a_kernel_is_picked_from_a_list(page):
    analyse(page, f"{FLIP}\n{HISTOGRAM}")
    expect(page.get_by_role("alert").get_by_role("button")).to_have_text(["flip", "tally"])
    page.get_by_role("button", name="tally").click()
    expect(page.locator(".judged")).to_contain_text("tally")
    expect(page.locator("#verdict")).to_contain_text(aristotle.predict(source=HISTOGRAM).reason)
    expect(page.locator("#hints")).not_to_contain_text("LM201")


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_the_error_or_the_verdict_comes_into_view(browser, server, size):
    with opened(browser, server, size=size) as page:
        expect(page.locator(".judged")).to_contain_text("sgemm")
        analyse(page, GEMV)
        expect(page.locator("#verdict .headline")).to_be_in_viewport()
        settled(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
        assert_accessible(page)
        analyse(page, "int twice(int a) { return 2*a; }")
        expect(page.get_by_role("alert")).to_contain_text("has no kernel")
        expect(page.get_by_role("alert")).to_be_in_viewport()
        expect(page.locator("#verdict")).to_be_hidden()
        analyse(page, RACE, group="64")
        expect(page.locator("#faults b")).to_have_text("LM302")
        expect(page.locator("#faults b")).to_be_in_viewport()
        assert page.locator("#faults").bounding_box()["y"] < page.locator("#verdict").bounding_box()["y"]


def test_bad_source_and_bad_sizes_name_their_place(page):
    analyse(page, FLIP.replace("x*n + y", "x*pitch + y"))
    expect(page.locator("#faults")).to_contain_text(re.compile("line 4.*pitch.*under Macros"))
    expect(page.locator("#sweep")).to_be_hidden()
    analyse(page, FLIP, args="m=5")
    expect(page.get_by_role("alert")).to_contain_text("no size 'm'")
    expect(page.get_by_label("Sizes", exact=True)).to_have_attribute("aria-invalid", "true")
    analyse(page, TABLE, args="")
    expect(page.locator(".refused")).to_contain_text("give it with the size table=ELEMENTS")


def test_markup_in_a_kernel_stays_text(page):
    busy = {"status": 503, "headers": {"Retry-After": "1"}, "json": {"error": "The server is busy.", "field": None}}
    page.route("**/predict", lambda route: route.fulfill(**busy), times=1)
    analyse(page, FLIP.replace("y];", f"y]; // {MARKUP}"))
    for part in ("#hints", "#rewrite"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    expect(page.locator("#made, img[src=x]")).to_have_count(0)
    analyse(page, f"#error {MARKUP}\n")
    expect(page.get_by_role("alert")).to_contain_text(MARKUP)
    expect(page.locator("#made, img[src=x]")).to_have_count(0)


def test_the_keyboard_alone_reaches_an_answer(page):
    tab_to(page, editor(page))
    page.keyboard.insert_text(HISTOGRAM)
    page.keyboard.press("Control+Enter")
    expect(page.locator(".judged")).to_contain_text("tally")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("ArrowRight")
    tab_to(page, page.get_by_role("checkbox", name="110"))
    page.keyboard.press("Space")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".judged")).to_have_text("MAP-110 on h100")
    settled(page)
    tab_to(page, page.get_by_role("radio", name="h100"))
    page.keyboard.press("ArrowDown")
    expect(page.locator(".judged")).to_have_text("MAP-110 on h200")
    answered(page)
    settled(page)
    page.wait_for_function("() => document.activeElement.parentElement.textContent === 'h200'")
    tab_to(page, page.get_by_role("button", name="Copy staged"))
    page.keyboard.press("Enter")
    assert "void staged(" in page.wait_for_function("() => window.copied").json_value()


def test_the_policy_forbids_inline_and_outside_code(server):
    policy = server.ask("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "trusted-types" in policy and not re.search(r"unsafe|\*|http", policy)
    for path in Path(str(files("aristotle.app.page"))).glob("*.*"):
        assert set(re.findall(r"https?://[^\s\"']+", path.read_text())) <= {"http://www.w3.org/2000/svg"}
