"""Drives the page in a real browser. Any error in the console, as from the content policy, fails a test."""

import re
import shutil
from contextlib import closing, contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.app.server.running import PATIENCE_SECONDS

LAPTOP, PHONE = (1366, 650), (375, 667)
# Only Chromium lets a test read the clipboard, so what the page writes to it is noted.
_NOTE_COPIES = "if (navigator.clipboard) navigator.clipboard.writeText = async (text) => { window.copied = text; };"

expect.set_options(timeout=1000 * PATIENCE_SECONDS)


def launched(playwright, name):
    """Fails, and does not skip, where the browser is missing."""
    path = shutil.which(name) or shutil.which(f"{name}-esr")
    assert path, "install Debian's chromium and firefox-esr"
    channel = {"channel": "moz-firefox"} if name == "firefox" else {}
    return closing(getattr(playwright, name).launch(executable_path=path, **channel))


@contextmanager
def opened(browser, server, view="", size=LAPTOP, **settings):
    with closing(
        browser.new_context(viewport=dict(zip(("width", "height"), size, strict=True)), **settings)
    ) as context:
        page, faults, asked = context.new_page(), [], []
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda said: re.search("status of (400|503)", said.text) or faults.append(said.text))
        page.on("request", lambda request: asked.append(request.url))
        page.add_init_script(_NOTE_COPIES)
        page.goto(f"{server.address}/{view}")
        yield page
    assert not faults, faults
    paths = (re.split("[?#]", url)[0].removeprefix(server.address) for url in asked if not url.startswith("data:"))
    assert {re.sub(r"^/page/.*", "/page/{name}", path) for path in paths} <= server.ask("/openapi.json").json[
        "paths"
    ].keys()


def editor(page):
    return page.get_by_label("Kernel source")


def source_in(page):
    """As far as the editor has drawn it."""
    return "\n".join(editor(page).locator(".cm-line").all_text_contents())


def paste(page, text):
    editor(page).focus()
    page.keyboard.press("Control+a")
    editor(page).evaluate(
        """(element, text) => {
            const event = new ClipboardEvent("paste", {bubbles: true, cancelable: true, composed: true});
            Object.defineProperty(event, "clipboardData", {value: {getData: () => text}});
            element.dispatchEvent(event);
        }""",
        text,
    )


def analyse(page, source=None, **fields):
    """`fields` are by their ids."""
    if source is not None:
        paste(page, source)
    for name, text in fields.items():
        page.locator("#more").evaluate("(details, name) => details.open ||= !!details.querySelector(`#${name}`)", name)
        page.locator(f"#{name}").fill(text)
    page.get_by_role("button", name="Analyse").click()
    answered(page)


def answered(page):
    expect(page.locator(".stale")).to_have_count(0)


def settled(page):
    expect(page.locator(".stale, [aria-busy]")).to_have_count(0)


@contextmanager
def held_back(page, path):
    """The page's requests for `path` wait until the end of the block."""
    page.evaluate(
        """(path) => {
            const [now, gate] = [fetch, new Promise((open) => window.release = open)];
            window.fetch = (url, ...more) =>
                url.includes(path) ? gate.then(() => now(url, ...more)) : now(url, ...more);
        }""",
        path,
    )
    yield
    page.evaluate("release()")


def copied(page, button):
    button.click()
    return page.wait_for_function("() => window.copied").json_value()


def tab_to(page, locator):
    for _ in range(50):
        page.keyboard.press("Tab")
        if locator.evaluate("element => element === element.getRootNode().activeElement"):
            return
    pytest.fail(f"Tab does not reach {locator}")


def assert_accessible(page):
    found = Axe().run(page).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert not [(each["id"], node["target"], node["failureSummary"]) for each in serious for node in each["nodes"][:3]]
