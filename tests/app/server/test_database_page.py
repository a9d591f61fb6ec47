"""The database view, in Chromium and Firefox, against a real server."""

import re

from playwright.sync_api import expect

from tests.app.server.browsing import PHONE, assert_accessible, held_back, opened, settled, tab_to
from tests.app.server.running import serving
from tests.app.server.test_page import MARKUP
from tests.store.homes import edited


def cell(page, name):
    return page.get_by_role("button", name=f"{name}:")


def test_a_cell_opens_its_own_size_and_has_an_address(browser, server):
    pair = next(each for each in server.ask("/database/pairs?platform=h100&map=302").json if each["n"] == 1024)
    with opened(browser, server, "#database") as page:
        page.get_by_label("Outputs").select_option("1024")
        cell(page, "MAP-302 on h100 at 1024").click()
        page.reload()
        expect(page.locator("#pair .headline")).to_contain_text("MAP-302 on h100")
        expect(page.locator("#pair tr:has(:checked)")).to_contain_text(re.compile(f"^1024.*{pair['speedup']:.2f}"))
        expect(page.locator("#pair .samples circle")).to_have_count(2 * len(pair["samples_us"]["naive"]))
        expect(page.locator("#pair .diff")).to_contain_text("1024")
        expect(page.locator(".catalogue td button")).to_have_count(3 * 33)
        page.locator("#pair").evaluate("panel => panel.scrollTop = 500")
        cell(page, "MAP-516 on h200 at 1024").click()
        expect(page.locator("#pair .headline")).to_contain_text("MAP-516 on h200")
        expect(page.locator("#pair .headline")).to_be_in_viewport()
        page.evaluate("history.back()")
        expect(page.locator("#pair .headline")).to_contain_text("MAP-302 on h100")
        page.get_by_role("link", name="The prediction at 1024").click()
        expect(page.locator(".judged")).to_have_text("MAP-302 on h100")
        expect(page.locator("#results")).to_contain_text(f"{pair['verdict']} {pair['speedup']:.2f}")


def test_the_numbers_are_those_of_the_table_and_can_be_sorted(browser, server, run):
    printed = {}
    for platform in ("h100", "h200", "xeon-pocl"):
        rows = run("table", "--platform", platform)[1].splitlines()
        printed[platform] = sorted(
            figure for row in rows if row[:4] == "MAP-" for figure in re.findall(r"([\d.]+)x", row)
        )
    with opened(browser, server, "#database") as page:
        expect(page.locator("#counts tbody tr").last).to_contain_text(f"{len(printed['xeon-pocl'])} of 198")
        settled(page)
        names = page.locator(".catalogue td button").evaluate_all("all => all.map(each => each.title + each.innerText)")
        for platform, figures in printed.items():
            assert sorted(re.findall(rf" on {platform} .*[▲▼≈]([\d.]+)", "\n".join(names))) == figures
        assert_accessible(page)
        tab_to(page, cell(page, "MAP-408 on h100 at 4096"))
        for key in ("ArrowDown", "ArrowLeft", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#pair")).to_contain_text(re.compile("MAP-409 on h100.*Samples at 2048"))
        page.get_by_role("button", name="Sort by h100 at 4096").press("Enter")
        titles = page.locator(".catalogue td button[title*='h100 at 4096']").evaluate_all(
            "all => all.map(e => e.title)"
        )
        figures = [float(figure) for title in titles for figure in re.findall(r": ([\d.]+)", title)]
        assert figures == sorted(figures, reverse=True) and len(figures) > 20
        assert len(set(page.locator(".catalogue [class*=gain]").evaluate_all("all => all.map(e => e.className)"))) == 4


def test_a_phone_shows_the_pair_that_was_chosen(browser, server):
    with opened(browser, server, "#database", PHONE) as page:
        cell(page, "MAP-108 on h100 at 128").click()
        expect(page.locator("#pair .headline")).to_contain_text("MAP-108")
        expect(page.locator("#pair .headline")).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE[0]
        assert_accessible(page)


def test_late_pairs_leave_the_focus_where_the_user_put_it(browser, server):
    with opened(browser, server, "#database", PHONE) as page:
        expect(cell(page, "MAP-108 on h100 at 128")).to_be_visible()
        with held_back(page, "database/pairs"):
            cell(page, "MAP-108 on h100 at 128").click()
            page.get_by_label("Outputs").focus()
        expect(page.locator("#pair .headline")).to_contain_text("MAP-108")
        settled(page)
        expect(page.get_by_label("Outputs")).to_be_focused()


def test_an_imported_platform_appears_with_its_own_sizes_and_its_name_stays_text(browser, tmp_path, home, run, write):
    """Importing makes a plain name, so the name is marked up in the database itself."""
    rows = "".join(f"{MARKUP},408,{n},2,1\n" for n in (100, 3000))
    with serving(tmp_path) as server, opened(browser, server, "#database") as page:
        expect(page.locator("#counts tbody tr")).to_have_count(3)
        assert run("import", write("theirs.csv", f"device,pattern,n,time_without_ms,time_with_ms\n{rows}"))[0] == 0
        with edited(home) as connection:
            connection.execute("UPDATE platforms SET name = ?", (MARKUP,))
        page.get_by_role("link", name="Database").click()
        expect(page.locator("#counts tbody tr").last).to_contain_text(f"{MARKUP} †{MARKUP}")
        expect(page.get_by_role("button", name="Sort by h100")).to_have_count(6)
        cell(page, f"MAP-408 on {MARKUP} at 3000").click()
        expect(page.locator("#pair")).to_contain_text(re.compile(f"{re.escape(MARKUP)}.*2.00.*another recipe"))
        expect(page.locator("#made, img[src=x]")).to_have_count(0)
