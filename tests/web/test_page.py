"""Each view in Chromium, as a user would go through it."""

import csv
import re

import pytest
from playwright.sync_api import expect

from gistdex import Index
from gistdex.store.sqlite.clicks import clicks_by_query
from tests import planted
from tests.web.serving import FORMULA, SCRIPT, TOKEN, serving

PHONE = {"viewport": {"width": 360, "height": 720}, "is_mobile": True, "has_touch": True}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def titles(hits):
    return [hit.title for hit in hits]


def test_search(api, visit, learned, learned_path):
    page = visit(api)
    shown = page.locator(".hit h3 a")
    page.get_by_role("searchbox").press_sequentially("spinaker")
    expect(page.get_by_text("Did you mean")).to_be_visible()
    page.locator(".altered").get_by_role("link", name="spinnaker").click()
    expect(page).to_have_url(re.compile(r"\?q=spinnaker$"))
    expect(shown).to_have_text(titles(learned.search("spinnaker")))
    expect(page.locator(".hit mark").first).to_have_text("spinnaker")

    link(page, "Next").click()
    second_page = learned.search("spinnaker", offset=10)
    expect(shown).to_have_text(titles(second_page))
    page.reload()
    expect(shown).to_have_text(titles(second_page))

    with page.expect_response("**/api/clicks"):
        shown.nth(1).click()
    opened, sheet = second_page[1], page.get_by_role("dialog")
    assert [row[:2] for row in clicks_by_query(learned_path)] == [("spinnaker", opened.id)]
    expect(sheet.locator(".prose")).to_have_text(opened.document.text)
    expect(sheet.locator(".brief a")).to_have_text(titles(learned.similar(opened.id, 6)))
    page.keyboard.press("Escape")
    expect(sheet).to_be_hidden()

    page.goto("/?q=spinnaker&page=5")
    expect(page.locator(".meaning").first).to_contain_text(re.compile(r"Found by meaning.*\w+"))


def test_facets_filters_and_side_by_side(api, visit, learned):
    page = visit(api, "/?q=report", refused=[400])
    shown = page.locator(".hit h3 a")
    page.get_by_role("checkbox", name="music").click()
    expect(shown).to_have_text(titles(learned.search("report", where="topic = 'music'")))
    expression = page.get_by_label("Filter expression")
    expression.fill("yaer > 2015")
    expression.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("did you mean 'year'")
    expression.fill("year > 2015")
    expression.press("Enter")
    link(page, "Remove the filter topic: music").click()
    page.get_by_text("Side by side").click()
    for mode in "keyword", "hybrid":
        hits = learned.search("report", mode=mode, where="year > 2015")
        expect(page.get_by_role("region", name=mode).get_by_role("link")).to_have_text(titles(hits))


def test_an_unfinished_word_and_the_keyboard(api, visit):
    page = visit(api)
    page.get_by_role("searchbox").press_sequentially("spinn")
    expect(page.locator(".hit mark").first).to_have_text("spinnaker")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".hit h3 a").first).to_be_focused()
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_map(api, visit, learned):
    page = visit(api, "/map")
    region = learned.map().regions[0]
    page.locator(".regions").get_by_role("button").first.click()
    expect(page.locator(".selection header")).to_contain_text(f"{region.size} documents")
    page.get_by_label("Label for the selection").fill("mine")
    button(page, "Label all").click()
    expect(page.locator(".toast")).to_contain_text("Labelled")
    assert learned.labels() == {"mine": region.size}
    button(page, "Undo").click()
    expect(page.locator(".toast")).to_contain_text("are back")
    assert learned.labels() == {}

    canvas = page.locator("canvas")
    picture = canvas.evaluate("canvas => canvas.toDataURL()")
    page.get_by_role("searchbox").fill("violin")
    expect(page.locator(".selection .brief a")).to_have_text(titles(learned.search("violin", 20)))
    page.wait_for_function(
        "before => document.querySelector('canvas').toDataURL() !== before", arg=picture
    )

    page.goto("/map?focus=d7")
    expect(page.locator(".map-ring")).to_be_visible()
    canvas.click()  # The document is now in the middle.
    expect(page.get_by_role("dialog").locator(".prose")).to_have_text(learned.get("d7").text)


def test_label(api, visit, learned):
    learned.label({f"d{i}": list(planted.TOPICS)[i % 4] for i in range(20)})
    page = visit(api, "/label")
    text = page.locator(".reading .prose")
    expect(page.locator(".estimate")).to_contain_text("from 20 labels")

    first = text.text_content()
    page.keyboard.press("1")
    expect(page.locator(".estimate")).to_contain_text("from 21 labels")
    expect(text).not_to_have_text(first)
    assert learned.labels()["music"] == 6
    page.keyboard.press("u")
    expect(page.locator(".estimate")).to_contain_text("from 20 labels")
    expect(text).to_have_text(first)
    assert learned.labels()["music"] == 5

    page.keyboard.press("s")
    expect(text).not_to_have_text(first)
    guess = page.locator(".choice.likely span").text_content()
    page.keyboard.press("Enter")
    expect(page.locator(".estimate")).to_contain_text("from 21 labels")
    assert learned.labels()[guess] == 6


def test_watches(api, visit, learned):
    page = visit(api, "/?q=mast+rudder+keel")
    link(page, "Watch").click()
    page.get_by_label("Name").fill("boats")
    button(page, "Add watch").click()
    expect(page.get_by_text("Nothing yet")).to_be_visible()
    learned.add([{"id": "boat", "title": "A new boat", "text": "mast rudder keel"}])
    page.locator(".watches a").click()
    expect(page.get_by_role("region", name="Matches").locator("li a")).to_have_text(["A new boat"])
    button(page, "Remove boats").click()
    expect(page.get_by_text("No watches yet")).to_be_visible()
    assert learned.watches() == []


def test_index(api, visit, learned, tmp_path):
    page = visit(api, "/index")
    rows = [{"id": f"sky{n}", "text": f"quasar pulsar {n}"} for n in range(30)]
    words = learned.info()["vocabulary"]
    page.get_by_label("Choose files").set_input_files(
        planted.write_jsonl(tmp_path / "a.jsonl", rows)
    )
    expect(page.locator(".report")).to_contain_text("30 documents added")
    expect(page.locator(".figures dd").first).to_have_text("270")
    button(page, "Learn again").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.get_by_text("Search now uses the new model")).to_be_visible()
    assert learned.info()["vocabulary"] > words


@pytest.mark.filterwarnings("ignore:the index has no model")
def test_an_empty_index_leads_to_the_first_search(empty, visit, tmp_path):
    (table := tmp_path / "tickets.csv").write_text("id,complaint,reply\n1,A leaking valve,Thanks\n")
    with serving(empty) as api:
        page = visit(api, refused=[400])
        page.get_by_label("Choose files").set_input_files(table)
        expect(page.get_by_role("alert")).to_contain_text("complaint")
        page.get_by_label("Text column").fill("complaint")
        button(page, "Try these files again").click()
        button(page, "Start searching").click()
        page.get_by_role("searchbox").fill("valves")
        expect(page.locator(".hit .snippet")).to_have_text("A leaking valve")
        page.close()  # Before its server goes.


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
    expect(page.get_by_role("dialog").get_by_role("heading", level=2)).to_have_text(both)
    link(page, "Show on the map").click()
    expect(page.locator(".map-tip b")).to_have_text(both)
    link(page, "Watches").click()
    expect(page.locator(".watches b")).to_have_text(both)
    expect(page.locator(".brief li a")).to_have_text(both)

    link(page, "Label").click()
    expect(page.locator(".choice span")).to_have_text([SCRIPT, FORMULA])
    page.keyboard.press("n")
    page.keyboard.type(both + "\n")
    expect(page.locator("tbody th")).to_have_text([SCRIPT, FORMULA, both])
    with page.expect_download() as download:
        button(page, "Download CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {f"'{FORMULA}", SCRIPT, f"'{both}"} <= cells
    assert not any(cell.startswith("=") for cell in cells)
    assert page.evaluate("window.ran") is None
    expect(page.locator("body script")).to_have_count(0)


def test_a_token_is_asked_for_and_read_only_offers_no_changes(learned, visit):
    with serving(learned, token=TOKEN, read_only=True) as api:
        page = visit(api, "/index", refused=[401])
        page.get_by_label("Token").fill("a guess")
        button(page, "Sign in").click()
        expect(page.get_by_role("alert")).to_contain_text("not this server's token")
        page.get_by_label("Token").fill(TOKEN)
        button(page, "Sign in").click()
        expect(page.locator(".figures dd").first).to_have_text("240")
        expect(page.get_by_role("button")).to_have_count(0)
        page.close()


@pytest.mark.filterwarnings("ignore:the index has no model")
def test_on_a_sharded_index_search_works(visit, tmp_path):
    with Index.create(tmp_path / "sharded.gdx", shards=2) as index, serving(index) as api:
        index.add(planted.records(40))
        page = visit(api, "/?q=valve")
        expect(page.locator(".hit h3 a")).to_have_text(titles(index.search("valve")))
        expect(page.get_by_role("checkbox", name="valves")).to_be_visible()
        page.close()


def test_every_view_fits_a_phone_and_names_its_controls(api, visit):
    page = visit(api, color_scheme="dark", **PHONE)
    views = {
        "/?q=valve&mode=compare": ".hit",
        "/map": ".region",
        "/label": ".prose",
        "/watches": ".blank",
        "/index": ".figures dd",
    }
    for path, ready in views.items():
        page.goto(path)
        expect(page.locator(ready).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        spoken = page.locator("body").aria_snapshot()
        assert "[level=1]" in spoken, path
        nameless = r'- (button|link|textbox|searchbox|checkbox|radio)\b(?! ")'
        assert not re.search(nameless, spoken), spoken
