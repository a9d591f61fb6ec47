"""The page in Chromium, against a real server. Any error in the console, as from the content policy, fails a test."""

import re
import shutil
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import aristotle
from tests.app.cli.test_tables import TABLE
from tests.app.server.running import FLIP, PATIENCE_SECONDS, serving
from tests.store.homes import edited

MARKUP = "<img src=x onerror=alert(1)><b id=made>x</b>"
GEMV = files("aristotle.kernels.applications").joinpath("gemv.cl").read_text()
HISTOGRAM = "kernel void tally(global const uchar *in, global int *bins) { atomic_inc(&bins[in[get_global_id(0)]]); }"

expect.set_options(timeout=1000 * PATIENCE_SECONDS)


@pytest.fixture(scope="module")
def browser():
    """Fails, and does not skip, where Chromium is missing."""
    path = shutil.which("chromium")
    assert path, "install Debian's chromium"
    with sync_playwright() as playwright, closing(playwright.chromium.launch(executable_path=path)) as launched:
        yield launched


@contextmanager
def opened(browser, server, view="", width=1280):
    permissions = ["clipboard-read", "clipboard-write"]
    with closing(browser.new_context(viewport={"width": width, "height": 800}, permissions=permissions)) as context:
        page, faults, asked = context.new_page(), [], []
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda said: re.search("status of (400|503)", said.text) or faults.append(said.text))
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"{server.address}/{view}")
        yield page
    assert not faults
    documented = server.ask("/openapi.json").json["paths"]
    routes = {
        re.sub(r"^/page/.*", "/page/{name}", re.split("[?#]", url)[0].removeprefix(server.address)) for url in asked
    }
    assert routes <= documented.keys()


@pytest.fixture
def page(browser, server):
    with opened(browser, server) as own:
        expect(own.locator(".headline")).to_be_visible()
        yield own


def analyse(page, source, sizes=None):
    page.get_by_label("Kernel source").fill(source)
    if sizes:
        page.get_by_label("Sizes", exact=True).fill(sizes)
    page.get_by_role("button", name="Analyse").click()
    settled(page)


def settled(page):
    expect(page.locator(".stale, [aria-busy]:visible")).to_have_count(0)


def clipboard(page):
    expect(page.get_by_text("Copied.")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def tab_to(page, locator):
    for _ in range(40):
        page.keyboard.press("Tab")
        if locator.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"Tab does not reach {locator}")


def test_paste_a_kernel_read_its_verdict_and_copy_its_rewrite(page, server):
    request = {"source": GEMV, "args": {"rows": 65536, "cols": 1024}, "platform": "h100"}
    analyse(page, GEMV, "rows = 65536, cols=1024")
    answer = aristotle.predict(**request)
    expect(page.locator("#verdict .headline")).to_contain_text(f"gain {answer.speedup:.2f}\u00d7 on h100")
    expect(page.get_by_role("row", name="h100")).to_contain_text("{:.2f}\u2013{:.2f}".format(*answer.interval))
    expect(page.locator("#verdict tbody th")).to_have_text(["h100", "h200", "xeon-pocl"])
    expect(page.locator("#gutter .hinted")).to_have_text(["9"])
    expect(page.locator("#touches")).to_contain_text("32 sectors where 4 would do")
    expect(page.locator("#banks figcaption b").first).to_have_text("8-way conflict")
    expect(page.locator("#sweep [aria-current]")).to_contain_text(f"{answer.speedup:.2f}")
    page.locator("#hints li", has_text="LM201").get_by_role("button").click()
    assert page.evaluate("source.value.slice(source.selectionStart, source.selectionEnd)") == "row[c]"
    rewritten = server.ask("/rewrite", request).json
    page.get_by_role("button", name="Copy the diff").click()
    assert clipboard(page) == rewritten["diff"]
    # As on a page that came over plain HTTP from another machine.
    page.evaluate("Object.defineProperty(navigator.clipboard, 'writeText', {value: undefined})")
    page.get_by_role("button", name="Copy the new source").click()
    assert clipboard(page) == rewritten["source"] and "barrier(" in rewritten["source"]


def test_bad_source_shows_its_error_and_no_earlier_answer(page):
    analyse(page, FLIP.replace("x*n + y", "x*pitch + y"))
    expect(page.locator("#verdict")).to_contain_text(re.compile("unknown on h100Cannot tell: line 4: .*pitch"))
    expect(page.locator("#gutter .hinted")).to_have_text(["4"])
    expect(page.locator("#sweep")).to_be_hidden()
    analyse(page, "int twice(int a) { return 2*a; }")
    expect(page.get_by_role("alert")).to_contain_text("has no kernel")
    expect(page.locator("#verdict")).to_be_hidden()
    analyse(page, FLIP, "m=5")
    expect(page.get_by_role("alert")).to_contain_text("no size 'm'")
    expect(page.get_by_label("Sizes", exact=True)).to_have_attribute("aria-invalid", "true")


def test_markup_in_a_kernel_stays_text(page):
    analyse(page, FLIP.replace("y];", f"y]; // {MARKUP}"))
    for part in ("#hints", "#rewrite"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    expect(page.locator("img, #made")).to_have_count(0)
    analyse(page, f"#error {MARKUP}\n")
    expect(page.get_by_role("alert")).to_contain_text(MARKUP)
    expect(page.locator("img, #made")).to_have_count(0)


def test_markup_in_a_platforms_name_stays_text(browser, tmp_path, home, run, write):
    """Importing makes a plain name from the device's, so the name is marked up in the database itself."""
    rows = "".join(f"{MARKUP},408,{n},2,1\n" for n in (128, 2048))
    assert run("import", write("theirs.csv", f"device,pattern,n,time_without_ms,time_with_ms\n{rows}"))[0] == 0
    with edited(home) as connection:
        connection.execute("UPDATE platforms SET name = ?", (MARKUP,))
    with serving(tmp_path) as server, opened(browser, server, "#database") as page:
        expect(page.locator("#counts tbody tr").last).to_contain_text(f"{MARKUP} †{MARKUP}")
        page.get_by_role("button", name=f"MAP-408 on {MARKUP}: gain").click()
        expect(page.locator("#pair")).to_contain_text(re.compile(f"{re.escape(MARKUP)}.*2.00.*another recipe"))
        page.get_by_role("link", name="Kernel").click()
        page.get_by_role("radio", name=MARKUP).check()
        expect(page.locator("#verdict .headline")).to_contain_text(f"on {MARKUP}")
        settled(page)
        expect(page.locator("img, #made")).to_have_count(0)


def test_the_policy_forbids_inline_and_outside_code(server):
    policy = server.ask("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "trusted-types" in policy and not re.search(r"unsafe|\*|http", policy)
    for path in Path(str(files("aristotle.app.page"))).glob("*.*"):
        assert set(re.findall(r"https?://[^\s\"']+", path.read_text())) <= {"http://www.w3.org/2000/svg"}


def test_the_keyboard_alone_reaches_an_answer_and_a_pair(page):
    tab_to(page, page.get_by_role("radio", name="Source"))
    page.keyboard.press("ArrowRight")
    tab_to(page, page.get_by_role("checkbox", name="110"))
    page.keyboard.press("Space")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".arrays")).to_contain_text("MAP-110")
    tab_to(page, page.get_by_role("radio", name="h100"))
    page.keyboard.press("ArrowDown")
    expect(page.locator("#verdict .headline")).to_contain_text("on h200")
    settled(page)
    tab_to(page, page.get_by_role("button", name="Copy staged"))
    page.keyboard.press("Enter")
    assert "void staged(" in clipboard(page)
    page.get_by_role("link", name="Database").press("Enter")
    expect(page.locator("#pair")).to_contain_text("MAP-408 on h100")
    tab_to(page, page.get_by_role("button", name="MAP-408 on h100"))
    for key in ("ArrowDown", "ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#pair")).to_contain_text("MAP-410 on h200")


def test_the_database_shows_counts_samples_and_source_without_colour(browser, server):
    column = server.ask("/database").json[0]
    pair = server.ask("/database/pairs?platform=h100&map=408").json[-1]
    with opened(browser, server, "#database") as page:
        counts = [str(column["counts"][kind]) for kind in ("gain", "loss", "similar", "varied")]
        expect(page.locator("#counts tbody tr").first.locator(".number")).to_have_text(counts)
        expect(page.locator(".catalogue button")).to_have_count(3 * 33)
        signs = page.locator(".catalogue .shade").evaluate_all(
            "all => all.map(e => e.className.slice(6, 10) + e.innerText)"
        )
        assert set(signs) == {"gain▲", "loss▼", "simi≈", "·"}
        expect(page.locator("#pair .samples circle")).to_have_count(2 * len(pair["samples_us"]["naive"]))
        expect(page.locator("#pair .diff")).to_contain_text("barrier(")
        page.get_by_label("Outputs").select_option(str(pair["n"]))
        expect(page.get_by_role("button", name="MAP-408 on h100")).to_have_text(f"▲{pair['speedup']:.2f}")


def test_nothing_sticks_out_of_a_narrow_screen(browser, server):
    with opened(browser, server, width=320) as page:
        for link, last in (("Kernel", "#sweep table"), ("Database", "#pair .diff")):
            page.get_by_role("link", name=link).click()
            expect(page.locator(last)).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_a_busy_server_is_asked_again_and_atomics_are_explained(page):
    busy = {"status": 503, "headers": {"Retry-After": "1"}, "json": {"error": "The server is busy.", "field": None}}
    page.route("**/compare", lambda route: route.fulfill(**busy), times=1)
    analyse(page, HISTOGRAM)
    expect(page.locator("#verdict")).to_contain_text(aristotle.predict(source=HISTOGRAM, platform="h100").reason)
    expect(page.locator("#results .error:visible")).to_have_count(0)


def test_a_plan_that_cannot_be_written_stands_apart_until_the_length_is_given(page):
    analyse(page, TABLE)
    expect(page.locator(".refused")).to_contain_text("give it with the size table=ELEMENTS")
    analyse(page, TABLE, "table=256")
    expect(page.locator(".refused")).to_have_count(0)
    expect(page.locator(".headline")).to_contain_text("gain")
