"""What holds throughout the page."""

import csv
import re

from gistdex import Index
from tests import planted
from tests.web.page.browsing import PHONE, button, enter, expect, link, reader, shown_hits, titles
from tests.web.serving import FORMULA, SCRIPT, TOKEN


def test_scripts_and_formulas_stay_text(api, visit, learned):
    both = f"{FORMULA} {SCRIPT}"
    text = f"Ça 🙂 running valve gasket {both} <b>"
    learned.add_watch(both, "running valve gasket")
    learned.add([{"id": both, "title": both, "text": text, "topic": both}])
    learned.label({"d0": FORMULA, "d4": FORMULA, "d1": SCRIPT, "d5": SCRIPT})

    page = visit(api, "/?q=run")
    expect(page.locator(".hit .snippet").first).to_have_text(text)
    expect(page.locator(".hit").first.locator("mark")).to_have_text(["running"])
    link(page, both).click()
    expect(reader(page).locator(".title")).to_have_text(both)
    expect(reader(page).locator("mark")).to_have_text(["running"])
    link(page, "Show on the map").click()
    expect(page.locator(".map-tip b")).to_have_text(both)
    link(page, "Watches").click()
    expect(page.locator(".watches b")).to_have_text(both)
    expect(page.locator(".brief li a")).to_have_text(both)

    link(page, "Label").click()
    expect(page.locator("tbody th")).to_have_text([SCRIPT, FORMULA])
    with page.expect_download() as download:
        button(page, "Download CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {f"'{FORMULA}", SCRIPT, f"'{both}"} <= cells
    assert not any(cell.startswith("=") for cell in cells)
    assert page.evaluate("window.ran") is None
    expect(page.locator("body script")).to_have_count(0)


def test_the_token_is_asked_for_again_when_it_changes(learned, serve, visit):
    page = visit(serve(learned, token=TOKEN, read_only=True), "/index", expected=[401])
    token, count = page.get_by_label("Token"), page.locator(".figures dd").first
    enter(token, "a guess")
    expect(page.get_by_role("alert")).to_contain_text("not this server's token")
    enter(token, TOKEN)
    expect(count).to_have_text("240")
    expect(page.get_by_role("button")).to_have_count(1)  # It is read-only.
    link(page, "Watches").click()
    expect(page.get_by_text("watches cannot be added here")).to_be_visible()
    page.go_back()
    button(page, "Sign out").click()
    page.reload()
    enter(token, TOKEN)
    expect(count).to_have_text("240")

    page.evaluate("for (const key of Object.keys(localStorage)) localStorage[key] = '\"old\"'")
    expect(token).to_be_visible()
    expect(page.locator("body")).not_to_contain_text("Authorization")
    enter(token, TOKEN)
    expect(count).to_have_text("240")


def test_the_views_work_on_a_sharded_index(serve, visit):
    with Index.create(shards=2) as index:
        index.add(planted.records(40), learn=True)
        page = visit(serve(index), "/?q=valve")
        expect(shown_hits(page)).to_have_text(titles(index.search("valve")))
        link(page, "Watch").click()
        expect(page.get_by_text("so far would match")).to_be_visible()
        for view, ready in ("Map", ".region"), ("Label", ".prose"), ("Index", ".sources li"):
            link(page, view).click()
            expect(page.locator(ready).first).to_be_visible()
        page.close()


def test_every_view_fits_a_phone_and_names_its_controls(api, visit, learned):
    long = "Betriebskostenabrechnungswiderspruchsverfahren" * 2
    learned.label({f"d{i}": [long, *(f"label {n}" for n in range(i, i + 9))] for i in range(8)})
    learned.add_watch(long, "valve")
    page = visit(api, color_scheme="dark", **PHONE)
    views = {
        "/?q=valve&mode=compare": ".hit",
        f"/?where=labels='{long}'": ".hit",
        "/?q=valve&doc=d0": ".prose",
        "/map": ".region",
        "/label": ".labelled",
        "/watches?q=valve&like=d0": "[aria-label=Preview] li",
        "/index": ".sources li",
    }
    for path, ready in views.items():
        page.goto(path)
        expect(page.locator(ready).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert reader(page).evaluate("sheet => sheet.scrollWidth") <= 360, path
        spoken = page.locator("body").aria_snapshot()
        assert "[level=1]" in spoken, path
        nameless = r'- (button|link|textbox|searchbox|checkbox|radio|combobox|slider)\b(?! ")'
        assert not re.search(nameless, spoken), spoken


IS_READABLE = """(element, word) => {
  const text = (element.querySelector("bdi") ?? element).firstChild, range = new Range();
  range.setStart(text, text.data.indexOf(word));
  range.setEnd(text, text.data.indexOf(word) + word.length);
  const [box, ...rest] = range.getClientRects(), room = element.getBoundingClientRect();
  const isWhole = rest.every(({ top }) => top === box.top);
  return isWhole && box.left >= room.left - 1 && box.right <= room.right + 1;
}"""


def test_a_phone_cuts_no_word_that_tells_things_apart(api, visit, learned, write):
    long = "The annual report of the committee on valves and their seals"
    learned.add({"text": "quasar", "desk": f"{long} {end}"} for end in ("north", "south"))
    learned.index(write("book.md", f"# {long}\n\n## {long} Ending\n\nA pulsar."), learn=False)
    page = visit(api, "/?q=quasar", **PHONE)
    button(page, "Filters").tap()
    assert page.locator(".facet span", has_text="north").evaluate(IS_READABLE, "north")
    enter(page.get_by_role("searchbox"), "pulsar")
    link(page, long).tap()
    expect(page.locator(".where")).to_contain_text("Ending")
    assert page.locator(".where").evaluate(IS_READABLE, "Ending")
    page.goto("/watches?q=valve")
    assert page.get_by_role("heading", name="Preview").evaluate(IS_READABLE, "Preview")
