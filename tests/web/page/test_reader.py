"""The sheet in which a document is read."""

import re

from tests.web.page.browsing import (
    button,
    enter,
    expect,
    question,
    reader,
    shown_hits,
    titles,
    toast,
)

FILLER = "The committee met 🙂 and went through the agenda in the usual order.\n\n"


def chapter(name, sentence=""):
    return f"## {name}\n\n{FILLER * 200}{sentence}\n\n{FILLER * 200}"


def add_book(index, folder):
    chapters = [chapter("Opening", "A quasar."), chapter("Middle", "A pulsar.")]
    chapters.append(chapter("Ending", "A quasar outshines a magnetar."))
    (book := folder / "book.md").write_text("# Minutes\n\n" + "".join(chapters), "utf-8")
    index.index(book, learn=False)


def test_it_opens_at_the_match_and_keeps_its_place(api, visit, learned, tmp_path):
    add_book(learned, tmp_path)
    page = visit(api, "/?q=quasar+magnetar")
    current, where, count = (page.locator(part) for part in ("mark.current", ".where", ".count"))
    shown_hits(page).first.click()
    expect(current).to_be_in_viewport()
    expect(current).to_have_text("quasar")
    expect(where).to_have_text("Minutes › Ending")
    expect(count).to_have_text("2 of 3")
    page.keyboard.press("n")
    expect(current).to_have_text("magnetar")
    button(page, "Next match").click()
    expect(where).to_have_text("Minutes › Opening")

    shared = visit(api, page.url)
    expect(shared.locator("mark.current")).to_be_in_viewport()
    expect(shared.locator(".count")).to_have_text("1 of 3")
    page.mouse.move(900, 400)
    page.mouse.wheel(0, 3000)
    expect(count).to_have_text("3 marked")
    line = page.locator(f".text-line[data-start='{re.search(r'at=([0-9]+)', page.url)[1]}']")
    page.reload()
    expect(line).to_be_in_viewport()


def test_each_search_in_the_history_has_its_own_marks(api, visit, learned, tmp_path):
    add_book(learned, tmp_path)
    page = visit(api, "/?q=magnetar")
    shown_hits(page).first.click()
    expect(page.locator("mark.current")).to_have_text("magnetar")
    page.goto(page.url.replace("q=magnetar", "q=pulsar").partition("&at=")[0])
    expect(page.locator("mark.current")).to_have_text("pulsar")
    page.go_back()
    expect(page.locator("mark.current")).to_have_text("magnetar")
    expect(page.locator("mark.current")).to_be_in_viewport()


def test_pages_are_shown_and_code_keeps_its_lines(api, visit, learned, tmp_path):
    code = "import sky\n\n\ndef look():\n    return sky.magnetar\n"
    (tmp_path / "look.py").write_text(code)
    learned.index(tmp_path / "look.py", learn=False)
    learned.add([{"id": "scan", "text": "\f".join([FILLER * 40] * 6 + ["A pulsar.", FILLER])}])
    page = visit(api, "/?q=pulsar&doc=scan")
    expect(page.locator(".where")).to_have_text("Page 7")
    expect(page.locator("mark.current")).to_be_in_viewport()

    page.goto("/?q=magnetar")
    shown_hits(page).first.click()
    expect(page.locator(".where")).to_contain_text("Line 5")
    assert page.locator(".code [data-line='5']").inner_text().startswith("    return")


def test_closing_leaves_no_step_in_the_history(api, visit, learned):
    page = visit(api, "/?q=valve")
    enter(page.get_by_role("searchbox"), "violin")
    first = learned.search("violin")[0]
    expect(shown_hits(page).first).to_have_text(first.title)
    shown_hits(page).first.click()
    expect(reader(page).locator(".prose")).to_have_text(first.document.text)
    similar = learned.similar(first.id, 6)
    expect(reader(page).locator(".brief a")).to_have_text(titles(similar))
    reader(page).locator(".brief a").first.click()
    expect(reader(page).locator(".prose")).to_have_text(similar[0].document.text)
    page.keyboard.press("Escape")
    expect(page).to_have_url(re.compile(r"\?q=violin$"))
    expect(shown_hits(page).first).to_be_focused()
    page.go_back()
    expect(page).to_have_url(re.compile(r"\?q=valve$"))


def test_closing_gives_the_focus_back_to_a_hit_that_was_redrawn(api, visit, learned):
    page = visit(api, "/?q=violin")
    shown_hits(page).first.click()
    learned.label({learned.search("violin")[0].id: "read"})
    expect(page.locator(".hit .chip")).to_have_text("read")
    page.keyboard.press("Escape")
    expect(shown_hits(page).first).to_be_focused()


def test_labels_are_corrected(api, visit, learned):
    learned.label({"d0": "Wrong", "d1": "Right"})
    page = visit(api, "/?doc=d0")
    enter(page.get_by_label("Add a label"), "right")
    expect(reader(page).locator(".chip")).to_have_text(["Wrong", "Right"])
    button(page, "Take off the label Wrong").click()
    expect(reader(page).locator(".chip")).to_have_text(["Right"])
    assert learned.get("d0").labels == ("Right",)
    button(page, "Undo").click()
    expect(reader(page).locator(".chip")).to_have_text(["Wrong", "Right"])


def test_a_document_is_removed_here_or_elsewhere(api, visit, learned):
    page = visit(api, "/?doc=d0")
    similar = page.locator(".similar li")
    expect(similar).to_have_count(6)  # A request for them is refused once the document has gone.
    button(page, "Remove").click()
    button(question(page), "Remove").click()
    expect(toast(page)).to_contain_text("Removed")
    expect(page.locator("#collection")).to_contain_text("239 documents")
    assert "d0" not in learned

    page.goto("/?doc=d1")
    expect(reader(page).locator(".prose")).to_be_visible()
    expect(similar).to_have_count(6)
    learned.delete("d1")
    expect(reader(page)).to_contain_text("This document is not in the index")


def test_tables_code_and_arabic_keep_their_shape_and_the_original_is_at_hand(
    api, visit, learned, write
):
    table = "<table><tr><th>Lock<th>Read<th>Write<tr><td>quasar lock a|b<td><td>X</table>"
    arabic = "PostgreSQL هو نظام لإدارة قواعد البيانات"
    html = f"<meta charset=utf-8><title>Locks</title>{table}<pre>if x:\n    y()</pre><p>{arabic}"
    learned.index(file := write("locks.html", html), learn=False)
    page = visit(api, '/?q="quasar lock"')
    expect(page.get_by_role("checkbox", name="html")).to_be_visible()
    page.get_by_label("Order").select_option(label="modified, newest first")
    expect(page.locator(".hit .details")).to_contain_text(re.compile(r"modified: [-\d]{10}\D"))
    shown_hits(page).first.click()
    expect(reader(page).locator("tr > *")).to_have_text(
        ["Lock", "Read", "Write", "quasar lock a|b", "", "X"]
    )
    expect(reader(page).locator("td mark")).to_have_text("quasar lock")
    assert reader(page).locator(".fenced").text_content().rstrip() == "if x:\n    y()"
    expect(reader(page).locator(".fenced")).to_have_css("font-family", re.compile("monospace"))
    expect(reader(page).locator(".text-line", has_text=arabic)).to_have_css("direction", "rtl")

    expect(reader(page).locator(".original")).to_have_text(str(file))
    with page.expect_download() as download:
        button(page, "Download the original file").click()
    assert download.value.path().read_text("utf-8") == html


def test_a_hits_other_places_are_a_click_away(api, visit, learned, tmp_path):
    add_book(learned, tmp_path)
    page = visit(api, "/?q=quasar&mode=keyword")
    shown_hits(page).first.click()
    for heading in "Ending", "Opening":
        button(page.get_by_role("navigation", name="Best places"), heading).click()
        expect(page.locator(".where")).to_have_text(f"Minutes › {heading}")
        expect(page.locator("mark.current")).to_be_in_viewport()


def test_similar_documents_show_progress_while_they_load(api, visit):
    page, held = visit(api, "/?q=valve"), []
    page.route("**/api/similar?*", lambda route: held.append(route))
    shown_hits(page).first.click()
    expect(reader(page).get_by_role("progressbar", name="Finding similar")).to_be_visible()
    page.unroute_all()
    expect(page.locator(".similar li")).to_have_count(6)
    expect(reader(page).get_by_role("progressbar")).to_have_count(0)
