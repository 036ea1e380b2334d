"""The watches view."""

from tests.web.page.browsing import button, expect, link, reader, region, toast

BOAT = {"id": "boat", "title": "A new boat", "text": "mast rudder keel"}


def matches(page):
    return region(page, "Matches").locator("li a")


def test_a_watch_is_previewed_edited_removed_and_brought_back(api, visit, learned):
    page = visit(api, "/?q=mast+rudder+keel", expected=[400])
    link(page, "Watch").click()
    would_match = region(page, "Preview").get_by_role("status")
    default = learned.preview_watch("mast rudder keel")
    expect(would_match).to_contain_text(f"{default.would_match} of 240 documents")
    expect(page.locator("output")).to_have_text(f"{default.threshold:.2f}, automatic")
    page.get_by_label("Filter").fill("yaer > 2000")
    button(page, "Add watch").click()
    expect(page.locator("form").get_by_role("alert")).to_contain_text("did you mean 'year'")
    page.get_by_label("Filter").fill("")
    page.get_by_label("Name").fill("boats")
    button(page, "Add watch").click()
    expect(page.get_by_text("Nothing yet")).to_be_visible()
    learned.add([BOAT])
    expect(matches(page)).to_have_text(["A new boat"])

    button(page, "Edit boats").click()
    page.get_by_role("slider", name="Threshold").fill("0.9")
    stricter = learned.preview_watch("mast rudder keel", threshold=0.9).would_match
    assert stricter < default.would_match
    expect(would_match).to_contain_text(f"{stricter} of 241 documents")
    page.get_by_label("Name").fill("ships")
    button(page, "Save").click()
    expect(page.locator(".watches a")).to_have_text("shipsmast rudder keelThreshold 0.90")

    listed = [match.title for match in learned.watch_matches()]
    expect(matches(page)).to_have_text(listed)
    button(page, "Remove ships").click()
    expect(page.get_by_text("No watches yet")).to_be_visible()
    button(toast(page), "Undo").click()
    expect(page.locator(".watches a")).to_have_count(1)
    expect(matches(page)).to_have_text(listed)
    assert [(watch.name, watch.threshold) for watch in learned.watches()] == [("ships", 0.9)]

    button(page, "Edit ships").click()
    page.get_by_label("What to watch for").fill("violin")
    button(page, "Save").click()
    expect(page.get_by_text("Nothing yet")).to_be_visible()


def test_a_watch_takes_several_examples(api, visit, learned):
    learned.add([BOAT])
    page = visit(api, "/watches?like=d0&doc=d2")
    link(reader(page), "Watch for more").click()
    examples = page.locator(".examples li.line")
    expect(examples).to_have_text([f"Like {learned.get('d2').title}"])
    page.get_by_label("Add an example").fill("new boat")
    page.locator(".candidate", has_text="A new boat").click()
    expect(examples).to_have_count(2)
    page.goto(f"{page.url}&doc=d6")
    link(reader(page), "Add as an example").click()
    expect(examples).to_have_count(3)

    learned.delete("d6")
    expect(examples.last).to_have_text("Like d6 (deleted)")
    button(page, "Add watch").click()
    expect(page.locator(".watches a")).to_contain_text("2 examples")
    assert learned.watches()[0].like == ("d2", "boat")


def test_an_offered_example_keeps_the_focus_when_more_offers_come(api, visit, learned):
    learned.add([BOAT])
    page, held = visit(api, "/watches"), []
    finder, candidates = page.get_by_label("Add an example"), page.locator(".candidate")
    finder.fill('"new boat"')
    expect(candidates).to_have_text(["A new boat"])
    page.route("**/api/search", lambda route: held.append(route))
    with page.expect_request("**/api/search"):
        finder.fill("new boat mast")
    finder.press("Enter")
    page.unroute_all()
    expect(candidates).to_have_count(5)
    expect(button(page, "A new boat")).to_be_focused()


def test_a_misspelled_watch_is_put_right_and_added_by_keyboard_alone(api, visit, learned):
    learned.add([BOAT])
    page = visit(api, "/watches?q=spinaker")
    link(region(page, "Preview"), "spinnaker").press("Enter")
    expect(page.get_by_label("What to watch for")).to_have_value("spinnaker")
    page.get_by_label("What to watch for").press("Tab")
    page.keyboard.type("new boat")
    expect(page.locator(".candidate").first).to_have_text("A new boat")
    for key in "Enter", "Enter", "Tab", "Tab":
        page.keyboard.press(key)
    page.keyboard.type("sails")
    page.keyboard.press("Enter")
    expect(page.locator(".watches b")).to_have_text("sails")
    assert [(w.query, w.like) for w in learned.watches()] == [("spinnaker", ("boat",))]

    button(page, "Remove sails").press("Enter")
    expect(page.get_by_text("No watches yet")).to_be_visible()
    expect(page.locator("main :focus")).to_have_count(1)
