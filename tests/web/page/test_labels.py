"""The label view."""

from tests import planted
from tests.web.page.browsing import button, enter, expect, link, question, region, toast


def keys(page):
    return page.locator(".choice kbd, .choice span")


def test_keys_label_skip_and_undo_even_after_leaving(api, visit, learned):
    learned.label({f"d{i}": list(planted.TOPICS)[i % 4] for i in range(20)})
    page = visit(api, "/label")
    text, estimate = page.locator(".reading .prose"), page.locator(".estimate")
    expect(estimate).to_contain_text("from 20 labels")
    first = text.text_content()
    page.keyboard.press("1")
    expect(estimate).to_contain_text("from 21 labels")
    expect(text).not_to_have_text(first)
    assert learned.labels()["music"] == 6

    link(page, "Search").click()
    page.goto("/label")
    expect(text).to_be_visible()
    page.keyboard.press("u")
    expect(text).to_have_text(first)
    expect(estimate).to_contain_text("from 20 labels")
    assert learned.labels()["music"] == 5

    page.keyboard.press("s")
    expect(text).not_to_have_text(first)
    guess = page.locator(".choice.likely span").text_content()
    page.keyboard.press("Enter")
    expect(estimate).to_contain_text("from 21 labels")
    assert learned.labels()[guess] == 6


def test_labels_are_made_before_use_and_keep_their_keys(api, visit, learned):
    page = visit(api, "/label")
    expect(page.locator(".reading .prose")).to_be_visible()
    page.keyboard.press("n")
    page.keyboard.type("World\nSport\nArts\nsport\n10\n")
    numbered = ["1", "World", "2", "Sport", "3", "Arts", "4", "10"]
    expect(keys(page)).to_have_text(numbered)
    assert learned.labels() == {}

    page.keyboard.press("Escape")
    page.keyboard.press("3")
    expect(page.locator(".changes")).to_contain_text("as Arts")
    button(page, "Remove Sport").click()
    expect(toast(page)).to_contain_text("Removed the label")
    expect(keys(visit(api, "/label"))).to_have_text(numbered[:2] + numbered[4:])


def test_labels_are_listed_corrected_renamed_merged_and_removed(api, visit, learned):
    learned.label({"d0": "valvs", "d4": "valvs", "d1": "valvs", "d5": "food", "d8": "pipes"})
    # A request for predictions is refused if it is under way when only one label is left.
    page = visit(api, "/label", expected=[400])
    link(page, "valvs").click()
    rows = region(page, "Labelled documents").get_by_role("listitem")
    expect(rows).to_have_count(3)
    wrong = rows.filter(has=link(page, learned.get("d1").title))
    button(wrong, "Take off the label valvs").click()
    expect(wrong.locator(".chip")).to_have_count(0)
    enter(wrong.get_by_label("Add a label"), "food")
    expect(wrong.locator(".chip")).to_have_text(["food"])

    button(page, "Rename valvs").click()
    enter(page.get_by_label("New name"), "valves")
    button(page, "Rename pipes").click()
    expect(link(page, "valves")).to_be_attached()
    enter(page.get_by_label("New name"), "Valves")
    button(question(page), "Merge").click()
    expect(toast(page)).to_contain_text("Merged")
    assert learned.labels() == {"valves": 3, "food": 2}

    button(page, "Remove food").click()
    button(question(page), "Remove").click()
    expect(page.locator("tbody th")).to_have_text(["valves"])
    expect(page.get_by_text("Predictions begin once")).to_be_visible()
    expect(page.locator("table.labels")).not_to_have_attribute("aria-busy", "true")
    expect(page.get_by_role("alert")).to_have_count(0)
    button(toast(page), "Undo").click()
    expect(page.locator("tbody th")).to_have_text(["food", "valves"])
    assert learned.labels() == {"valves": 3, "food": 2}


def test_it_moves_on_from_a_document_that_is_deleted(api, visit, learned):
    page = visit(api, "/label")
    shown = page.locator(".reading .fields dd").first
    learned.delete(id := shown.text_content())
    expect(shown).not_to_have_text(id)


def test_enter_takes_the_present_prediction_after_a_click_a_rename_and_an_undo(api, visit, learned):
    learned.label({f"d{i}": list(planted.TOPICS)[i % 4] for i in range(8)})
    page = visit(api, "/label")
    shown, likely = page.locator(".reading .fields dd").first, page.locator(".choice.likely span")

    def enter_gives(label):
        id = shown.text_content()
        expect(likely).to_have_text(label)
        page.keyboard.press("Enter")
        expect(shown).not_to_have_text(id)
        assert learned.get(id).labels == (label,)

    def topic():
        return learned.get(shown.text_content()).fields["topic"]

    first = shown.text_content()
    page.locator(".choice", has_text=topic()).click()
    expect(shown).not_to_have_text(first)
    second = shown.text_content()
    enter_gives(topic())

    button(page, "Undo").click()
    expect(shown).to_have_text(second)
    enter_gives(topic())

    button(page, f"Rename {topic()}").click()
    enter(page.get_by_label("New name"), "renamed")
    enter_gives("renamed")
