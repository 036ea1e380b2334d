"""The map view, and the same viewer in a saved file."""

from tests.web.page.browsing import PHONE, button, enter, expect, question, reader, toast


def label_all(page, name):
    page.get_by_label("Label for the selection").fill(name)
    button(page, "Label all").dblclick()


def test_bulk_labelling_warns_and_its_undo_lasts_and_tells_the_truth(api, visit, learned):
    ids = sorted(learned.matching("violin"))
    learned.label(dict.fromkeys(ids[:3], "old"))
    page = visit(api, "/map?q=violin")
    expect(page.locator(".selection header")).to_contain_text(f"{len(ids)} documents")
    label_all(page, "new")
    expect(question(page)).to_contain_text("Overwrite the labels of 3 documents?")
    button(page, f"Label only the other {len(ids) - 3}").click()
    expect(toast(page)).to_contain_text(f"Labelled {len(ids) - 3} documents")
    assert learned.labels() == {"new": len(ids) - 3, "old": 3}

    learned.delete(ids[0])
    label_all(page, "New")
    button(page, "Overwrite them").click()
    expect(toast(page)).to_contain_text("Labelled 2 documents")
    label_all(page, "new")
    expect(toast(page)).to_contain_text("Nothing was changed")

    learned.delete(ids[-1])
    learned.label({ids[-2]: "later"})
    page.reload()
    button(page, "Undo: Labelled 2 documents as “new”").click()
    expect(toast(page)).to_have_text("The earlier labels are back on 2 documents.")
    button(page, f"Undo: Labelled {len(ids) - 3} documents as “new”").click()
    expect(toast(page)).to_contain_text(f"back on {len(ids) - 5} documents. 1 had been labelled")
    expect(toast(page)).to_contain_text("1 had been deleted")
    assert learned.labels() == {"old": 2, "later": 1}


def test_every_match_lights_up_and_the_map_follows_the_index(api, visit, learned):
    page = visit(api, "/map")
    largest = learned.map().regions[0]
    page.locator(".regions").get_by_role("button").first.click()
    heading = page.locator(".selection header")
    expect(heading).to_contain_text(f"{largest.size} documents")

    picture = page.locator("canvas").evaluate("canvas => canvas.toDataURL()")
    enter(page.get_by_role("searchbox"), "report OR note OR item")
    total = learned.search("report note item").total
    assert total > 100
    expect(heading).to_have_text(f"Matches{total} documents")
    redrawn = "before => document.querySelector('canvas').toDataURL() !== before"
    page.wait_for_function(redrawn, arg=picture)
    learned.add([{"id": "new", "text": "A report on the violin"}])
    expect(heading).to_have_text(f"Matches{total + 1} documents")


def test_colours_can_stand_for_labels_or_a_field(api, visit, learned):
    page = visit(api, "/map", expected=[400])
    legend = page.locator(".regions").first.get_by_role("button")
    page.get_by_label("Colour by").select_option("topic")
    expect(legend.filter(has_text="sailing")).to_have_text("sailing60")
    page.get_by_label("Colour by").select_option("Label")
    expect(page.get_by_role("alert")).to_have_text("No document has a label to colour by")
    learned.label({"d0": "mine"})
    expect(legend).to_have_text(["mine1", "none239"])


def test_nothing_is_labelled_but_the_search_on_screen_and_a_redraw_shows(api, visit, learned):
    page = visit(api, "/map?q=violin")
    heading, held = page.locator(".selection header"), []
    expect(heading).to_contain_text(f"{len(learned.matching('violin'))} documents")
    for path in "map?*", "search/matching":
        page.route(f"**/api/{path}", lambda route: held.append(route))
    learned.delete("d0")
    expect(page.get_by_role("progressbar", name="Bringing the map up to date")).to_be_visible()
    with page.expect_request(lambda request: "rudder" in (request.post_data or "")):
        enter(page.get_by_role("searchbox"), "rudder")
    expect(page.locator(".selection")).to_have_attribute("inert", "")
    page.unroute_all()
    expect(page.get_by_role("progressbar")).to_have_count(0)
    expect(page.locator(".selection")).not_to_have_attribute("inert", "")
    label_all(page, "boats")
    expect(toast(page)).to_contain_text("Labelled")
    assert sorted(one.id for one in learned.labelled()) == learned.matching("rudder")


def test_undoing_the_first_labelling_leaves_no_label_and_no_colour(api, visit, learned):
    page = visit(api, "/map?q=violin&colour=label", expected=[400])
    label_all(page, "strings")
    expect(page.get_by_role("alert")).to_have_count(0)
    button(toast(page), "Undo").click()
    expect(page.get_by_role("alert")).to_contain_text("No document has a label")
    button(page, "Clear the selection").click()
    expect(page.locator(".region .dot")).to_have_count(len(learned.map().regions))
    assert learned.label_keys() == {}


def test_on_a_phone_a_name_selects_its_region_and_the_tools_cover_nothing(api, visit, learned):
    page = visit(api, "/map", **PHONE)
    expect(name := page.locator(".map-name").first).to_be_visible()
    box, canvas = name.bounding_box(), page.locator("canvas").bounding_box()
    assert page.locator(".map-tools").bounding_box()["y"] >= canvas["y"] + canvas["height"] - 1
    for other in page.locator(".map-name:visible").all():
        assert 0 <= (own := other.bounding_box())["x"] <= canvas["width"] - own["width"] + 1
    page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator(".selection h2")).to_have_text(learned.map().regions[0].name)


def test_the_lettering_lets_the_pointer_through(api, visit, learned):
    page = visit(api, "/map")
    name = page.locator(".map-name").first
    expect(name).to_be_visible()
    box = name.bounding_box()
    page.mouse.move(x := box["x"] + 5, y := box["y"] + 5)
    page.mouse.down()
    page.mouse.move(x + 40, y)
    page.mouse.up()
    moved = "x => document.querySelector('.map-name').getBoundingClientRect().x > x + 30"
    page.wait_for_function(moved, arg=box["x"])
    button(page, "Names").click()
    expect(name).to_be_hidden()

    page.goto("/map?focus=d7")
    expect(page.locator(".map-ring")).to_be_visible()
    page.locator("canvas").click()  # The document is now in the middle.
    expect(reader(page).locator(".prose")).to_have_text(learned.get("d7").text)


def test_a_saved_map_finds_what_the_index_finds(browser, learned, tmp_path):
    texts = ["The election was close", "Voters elected her", "Elective surgery", "大学很远", "Café"]
    learned.add([{"text": f"{text}. {'valve gasket ' * 9}"} for text in texts])
    learned.map(with_words=True).save(file := tmp_path / "map.html")
    page = browser.new_page()
    page.goto(file.as_uri())
    operators = "violin -cello", "violin OR rudder", "report violin OR rudder NOT keel"
    for query in (
        "elections",
        "the violins report",
        "cafe",
        "大学",
        "nozzles ",
        "quasar",
        *operators,
    ):
        page.get_by_role("searchbox").fill(query)
        count = len(learned.matching(query, all_words=True, alter=False, syntax=True))
        assert count or query == "quasar"
        expect(page.get_by_role("status")).to_have_text(f"{count} of 245 documents")
    page.get_by_role("searchbox").fill('"violin cello"')
    expect(page.get_by_role("status")).to_contain_text("takes only words")
    page.close()
