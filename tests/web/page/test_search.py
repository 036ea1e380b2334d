"""The search view."""

import re

import pytest

from gistdex.store.sqlite.clicks import clicks_by_query
from tests.web.page.browsing import button, enter, expect, link, region, shown_hits, titles


def test_spelling_pages_and_clicks(api, visit, learned, learned_path):
    page = visit(api)
    page.get_by_role("searchbox").press_sequentially("spinaker")
    page.locator(".altered").get_by_role("link", name="spinnaker").click()
    expect(page).to_have_url(re.compile(r"\?q=spinnaker$"))
    expect(page.locator(".results")).to_have_attribute("aria-busy", "false")  # The hits are alike.
    expect(shown_hits(page)).to_have_text(titles(learned.search("spinnaker")))
    expect(page.locator(".hit h3 mark").first).to_have_text("spinnaker")
    expect(page.locator(".hit .details").first).to_contain_text(re.compile(r"topic: sailing"))

    link(page, "Next").click()
    second_page = learned.search("spinnaker", offset=10)
    expect(shown_hits(page)).to_have_text(titles(second_page))
    page.reload()
    expect(shown_hits(page)).to_have_text(titles(second_page))
    with page.expect_response("**/api/clicks"):
        shown_hits(page).nth(1).click()
    assert [row[:2] for row in clicks_by_query(learned_path)] == [("spinnaker", second_page[1].id)]


def test_a_link_takes_the_place_of_what_was_being_typed(api, visit):
    page = visit(api, "/?q=spinaker")
    correction = link(page.locator(".altered"), "spinnaker")
    expect(correction).to_be_visible()
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    page.get_by_role("searchbox").fill("spinakers")
    correction.dispatch_event("click")
    page.clock.run_for(1000)
    assert page.evaluate("location.search") == "?q=spinnaker"


def test_an_unfinished_word_is_completed_but_never_demanded(api, visit, learned):
    learned.add([{"id": "t", "title": "Fromage", "text": "Teachers eat fromage."}])
    page = visit(api)
    box = page.get_by_role("searchbox")
    box.fill("where do violins come from")
    commands_hits = titles(learned.search("where do violins come from", syntax=True))
    expect(shown_hits(page)).to_have_text(commands_hits)

    enter(box, "violin tea")
    expect(page.locator(".missing")).to_contain_text("No document has “tea”")
    expect(shown_hits(page)).to_have_text(titles(learned.search("violin tea", syntax=True)))

    box.fill("spinn")
    expect(page.locator(".hit mark").first).to_have_text("spinnaker")
    page.keyboard.press("ArrowDown")
    expect(shown_hits(page).first).to_be_focused()
    page.keyboard.press("/")
    expect(box).to_be_focused()
    link(page.get_by_role("navigation", name="Completions"), "spinnaker").click()
    expect(box).to_have_value("spinnaker")


def test_ticked_values_of_one_field_are_alternatives(api, visit, learned):
    learned.label({"d0": "it's", "d1": "b", "d2": "c"})
    page = visit(api, "/?q=report")
    for topic in "music", "sailing":
        page.get_by_role("checkbox", name=topic).click()
    both = learned.search("report", where="topic = 'music' or topic = 'sailing'")
    expect(shown_hits(page)).to_have_text(titles(both))
    expect(page.locator(".summary")).to_have_text(f"{both.total} keyword matches")
    expect(page.get_by_role("checkbox", name="recipes")).not_to_be_checked()

    page.goto("/")
    for label in "it's", "c 1":
        page.get_by_role("checkbox", name=label).click()
    expect(page.locator(".summary")).to_have_text("2 documents")


def test_ranges_and_order(api, visit, learned):
    days = [f"2024-03-{day:02}T09:00:00" for day in range(1, 9)]
    learned.add([{"id": day, "title": day, "text": "quasar", "sent": day} for day in days])
    page = visit(api, "/?q=quasar")
    page.get_by_label("sent from").fill("2024-03-03")
    page.get_by_label("sent to").fill("2024-03-05")
    page.get_by_label("Order").select_option(label="sent, newest first")
    expect(shown_hits(page)).to_have_text(days[4:1:-1])

    page.goto("/?q=valve&sort=year")
    expect(page.get_by_label("sent from")).to_be_hidden()  # No match has that field.
    page.get_by_label("year from").fill("2020")
    hits = learned.search("valve", where="year >= 2020", sort="year")
    expect(shown_hits(page)).to_have_text(titles(hits))


def test_a_filter_s_error_is_beside_it_and_filters_go_along_to_other_views(api, visit, learned):
    page = visit(api, "/?q=report", expected=[400])
    page.get_by_role("checkbox", name="music").click()
    expression = page.get_by_label("Filter expression")
    expect(expression).to_be_in_viewport()
    enter(expression, "yaer > 2015")
    expect(page.locator(".expression [role=alert]")).to_contain_text("did you mean 'year'")
    expect(page.get_by_role("alert")).not_to_contain_text("music")
    enter(expression, "year > 2015")
    expect(link(page, "Remove the filter year > 2015")).to_be_visible()

    link(page, "Watch").click()
    expect(page.get_by_label("Filter")).to_have_value("(year > 2015) and topic = 'music'")
    page.go_back()
    link(page, "On the map").click()
    total = learned.search("report", where="year > 2015 and topic = 'music'").total
    expect(page.locator(".selection header")).to_contain_text(f"{total} documents")
    page.go_back()

    link(page, "Remove the filter topic: music").click()
    page.get_by_text("Side by side").click()
    for mode in "Keyword", "Hybrid":
        hits = learned.search("report", mode=mode.lower(), where="year > 2015")
        expect(region(page, mode).get_by_role("link")).to_have_text(titles(hits))


def test_a_line_shows_where_the_keyword_matches_end(api, visit, learned):
    hits = learned.search("spinnaker", 240)
    last = max(rank for rank, hit in enumerate(hits) if "spinnaker" in hit.title + hit.passage.text)
    page = visit(api, f"/?q=spinnaker&page={last // 10}")
    expect(link(page, "Next")).to_be_visible()
    expect(page.locator(".divider")).to_have_count(0)
    link(page, "Next").click()
    expect(page.locator(".divider")).to_contain_text(f"End of the {hits.total} keyword matches")
    expect(page.locator(".hits").first.locator(".hit")).to_have_count(last % 10 + 1)
    expect(link(page, "Next")).to_have_count(0)
    link(page, "More by meaning").click()
    expect(page.locator(".divider")).to_contain_text("ended on an earlier page")
    expect(page.locator(".meaning")).to_have_count(10)


@pytest.mark.filterwarnings("ignore:the index has no model")
def test_chinese_words_are_counted_whole_and_arabic_is_set_from_the_right(empty, serve, visit):
    texts = ["他在大学教书", "大学很远", "这个房子很大", "我们学习中文"]
    empty.add([{"text": text} for text in texts] + [{"title": "تقرير الصمام", "text": "تسرب"}])
    page = visit(serve(empty), "/?q=大学")
    expect(page.locator(".summary")).to_have_text("2 keyword matches")
    enter(page.get_by_role("searchbox"), "تسرب")
    expect(page.locator(".hit h3", has_text="تقرير")).to_have_css("direction", "rtl")


def test_no_part_of_the_page_goes_on_saying_that_the_server_does_not_answer(api, visit):
    page = visit(api, "/?q=valve", expected=["ERR_INTERNET_DISCONNECTED"])
    expect(shown_hits(page)).to_have_count(10)
    page.context.set_offline(True)
    expect(region(page, "Activity")).to_contain_text("does not answer")
    enter(page.get_by_label("Filter expression"), "year > 2010")
    expect(page.locator(".expression")).to_contain_text("does not answer")
    page.context.set_offline(False)
    expect(page.locator("body")).not_to_contain_text("does not answer")


def test_search_follows_the_index_and_outlasts_a_break(api, visit, learned):
    page = visit(api, "/?q=quasar", expected=["ERR_INTERNET_DISCONNECTED"])
    expect(page.get_by_text("Nothing found")).to_be_visible()
    learned.add([{"id": "q", "title": "A quasar", "text": "Far away"}])
    expect(shown_hits(page)).to_have_text(["A quasar"])
    expect(page.locator("#collection")).to_contain_text("241 documents")

    page.context.set_offline(True)
    enter(page.get_by_role("searchbox"), "violin")
    expect(region(page, "Results").get_by_role("alert")).to_contain_text("does not answer")
    expect(region(page, "Activity")).to_contain_text("carries on when it is back")
    page.context.set_offline(False)
    expect(shown_hits(page)).to_have_text(titles(learned.search("violin")))
    expect(page.get_by_role("alert")).to_have_count(0)


def test_enter_tries_a_failed_search_again(api, visit, learned):
    page = visit(api, expected=[503])
    busy = {"status": 503, "json": {"message": "a shard is away"}}
    page.route("**/api/search", lambda route: route.fulfill(**busy))
    enter(page.get_by_role("searchbox"), "violin")
    expect(region(page, "Results").get_by_role("alert")).to_have_text("A shard is away")
    page.unroute_all()
    page.get_by_role("searchbox").press("Enter")
    expect(shown_hits(page)).to_have_text(titles(learned.search("violin")))
    expect(button(page, "Sign out")).to_have_count(0)


def test_a_long_pasted_text_is_searched_and_outlasts_a_reload(api, visit, learned):
    pasted = "the gasket has a leak " * 3400
    page = visit(api)
    enter(page.get_by_role("searchbox"), pasted)
    expect(shown_hits(page)).to_have_text(titles(learned.search(pasted)))
    page.reload()
    shown_hits(page).first.click()
    expect(page.locator("mark.current")).to_be_visible()


def test_every_hit_and_value_can_be_reached(api, visit, learned):
    learned.add({"id": i, "text": "quasar", "desk": f"desk {min(i // 2, 52)}"} for i in range(1033))
    learned.learn()  # Or else the server would, and the page would be drawn again midway.
    page = visit(api, "/?q=quasar&mode=keyword&page=100")
    link(page, "Next").click()
    expect(page.locator(".hits")).to_have_attribute("start", "1001")
    page.goto("/?q=quasar&mode=keyword&page=200")
    expect(page.get_by_text("The hits end before page 200")).to_be_visible()
    link(page, "Go to page 104").click()
    expect(shown_hits(page)).to_have_count(3)

    page.get_by_text("More", exact=True).click()
    expect(page.get_by_text("These are the 20 commonest")).to_be_visible()
    (finder := page.get_by_label("Find a value of desk")).fill("K 49")
    learned.add([{"text": "quasar", "desk": "desk 52"}])
    expect(page.get_by_role("checkbox", name="desk 52 930")).to_be_visible()  # It was redrawn.
    expect(finder).to_have_value("K 49")
    expect(finder).to_be_focused()
    page.get_by_role("checkbox", name="desk 49").click()
    expect(page.locator(".summary")).to_have_text("2 keyword matches")


def test_going_back_restores_the_boxes_and_the_scroll(api, visit, learned):
    page = visit(api, "/?q=valve")
    page.get_by_label("year from").fill("2020")
    expect(link(page, "Remove the filter year from 2020")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("year from")).to_have_value("")

    expect(shown_hits(page)).to_have_text(titles(learned.search("valve")))
    link(page, "Next").click()
    expect(page.locator(".hits")).to_have_attribute("start", "11")
    page.go_back()
    expect(page.locator(".hits")).to_have_attribute("start", "1")
    expect(link(page, "Next")).to_be_in_viewport()


def test_an_exclusion_is_shown_and_can_be_read_as_text(api, visit, learned):
    page = visit(api, "/?q=valve+-gasket")
    expect(page.locator(".altered")).to_contain_text("Documents that have “gasket” are left out")
    link(page, "Search for it as plain text").click()
    expect(page.get_by_label("Plain text")).to_be_checked()
    expect(shown_hits(page)).to_have_text(titles(learned.search("valve -gasket")))
