"""Adding, replacing and removing files, and the rest of the index view."""

import io
from zipfile import ZipFile

import pytest

from tests.web.page.browsing import button, expect, link, question, region, shown_hits

pytestmark = pytest.mark.filterwarnings("ignore:the index has no model")


def file(name, content):
    content = content.encode() if isinstance(content, str) else content
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def choose(page, *files):
    page.get_by_label("Choose files").set_input_files(files)


def upload(page):
    """The card of the latest one."""
    return region(page, "Upload").first


def texts(index):
    return sorted(document.text for document in index)


def test_a_table_s_columns_are_chosen_before_anything_is_stored(empty, serve, visit):
    page = visit(serve(empty))
    sheet = "No,Headline,Story copy,Desk\n1,Valve leaks,The seal of the café tap is worn,Home\n"
    choose(page, file("stories.csv", sheet.encode("cp1252")))
    expect(upload(page).get_by_role("alert")).to_contain_text("stories.csv")
    expect(upload(page)).not_to_contain_text("--")
    page.get_by_label("Encoding of stories.csv").select_option("windows-1252")
    button(page, "Read it again").click()

    expect(page.get_by_role("cell", name="The seal of the café tap is worn")).to_be_visible()
    page.reload()
    expect(page.get_by_role("checkbox", name="Story copy")).to_be_checked()
    assert len(empty) == 0
    page.get_by_role("combobox", name="Title").select_option("Headline")
    button(page, "Add these rows").click()
    expect(upload(page)).to_contain_text("1 document added")
    page.get_by_role("searchbox").fill("café ")
    expect(shown_hits(page)).to_have_text(["Valve leaks"])

    link(page, "Index").click()
    choose(page, file("notes.csv", "text,Teaser\nA naïve note,Kept as a field\n"))
    button(page, "Add these rows").click()
    expect(page.locator("#collection")).to_contain_text("2 documents")
    assert sorted(document.title for document in empty) == ["", "Valve leaks"]
    assert "A naïve note" in texts(empty)


def test_nothing_is_overwritten_without_a_question(empty, serve, visit):
    page = visit(serve(empty), "/index")
    choose(page, file("may.csv", "id,text\n1,quasar\n2,pulsar\n"), file("a.txt", "magnetar"))
    button(page, "Add these rows").click()
    expect(page.locator("#collection")).to_contain_text("3 documents")
    expect(upload(page)).to_contain_text("3 documents added")
    empty.label({"1": "sky"})

    choose(page, file("june.csv", "id,text\n1,valve\n2,gasket\n"))
    button(page, "Add these rows").click()
    expect(upload(page)).to_contain_text("has the same ids as 2 documents of “may.csv”")
    assert texts(empty) == ["magnetar", "pulsar", "quasar"]
    button(page, "Keep both").click()
    expect(upload(page)).to_contain_text("2 documents added")
    assert [(d.text, d.labels) for d in empty if d.labels] == [("quasar", ("sky",))]

    choose(page, file("a.txt", "flange"))
    expect(upload(page)).to_contain_text("There is a “a.txt” already")
    button(page, "Keep both").click()
    sources = region(page, "Sources").locator("b")
    expect(sources).to_have_count(4)
    assert sorted(sources.all_text_contents()) == ["a (2).txt", "a.txt", "june.csv", "may.csv"]
    assert texts(empty) == ["flange", "gasket", "magnetar", "pulsar", "quasar", "valve"]


def test_a_source_is_replaced_whole_and_removed(api, visit, learned):
    page = visit(api, "/index")
    count = page.locator(".figures dd").first
    choose(page, file("sky.csv", "text\nquasar\npulsr\nmagnetar\n"))
    button(page, "Add these rows").click()
    expect(count).to_have_text("243")
    choose(page, file("sky.csv", "text\nquasar\npulsar\n"))
    button(page, "Replace it").click()
    expect(count).to_have_text("242")
    assert {"pulsar", "pulsr", "magnetar"} & {*texts(learned)} == {"pulsar"}

    button(page, "Replace sky.csv").click()
    with page.expect_file_chooser() as chooser:
        button(question(page), "Choose a file").click()
    chooser.value.set_files(file("sky v3.txt", "blazar"))
    expect(count).to_have_text("241")
    button(page, "Remove sky.csv").click()
    button(question(page), "Remove").click()
    expect(count).to_have_text("240")


def test_a_replaced_table_keeps_its_columns_and_a_removed_one_its_fields_no_more(
    api, visit, learned
):
    page = visit(api, "/index")
    sheet = "No,Teaser,Story,Desk,Page\n1,A long teaser of many words,{},Sky,A\n"
    choose(page, file("news.csv", sheet.format("quasar")))
    for name in "Story", "Teaser":
        page.get_by_role("checkbox", name=name).click()
    page.get_by_role("combobox", name="Id").select_option("No")
    page.get_by_role("combobox", name="Labels").select_option("Desk")
    button(page, "Add these rows").click()
    expect(region(page, "Fields")).to_contain_text("Page")
    choose(page, file("news.csv", sheet.format("pulsar")))
    button(page, "Replace it").click()
    expect(upload(page)).to_contain_text("1 replaced")
    assert (learned.get("1").text, learned.get("1").labels) == ("pulsar", ("Sky",))

    button(page, "Remove news.csv").click()
    button(question(page), "Remove").click()
    expect(region(page, "Fields")).not_to_contain_text("Page")


def test_a_table_with_an_odd_text_column_in_an_archive_raises_the_question(empty, serve, visit):
    with ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("notes.txt", "magnetar")
        archive.writestr("usual.csv", "id,text\nu1,blazar\n")
        archive.writestr("odd.csv", "No,Copy\n1,A quasar was seen last night\n2,A pulsar\n")
    page = visit(serve(empty))
    choose(page, file("sky.zip", packed.getvalue()))
    expect(upload(page)).to_contain_text("Which columns of odd.csv")
    button(page, "Add these rows").click()
    expect(upload(page)).to_contain_text("4 documents added")
    assert texts(empty) == ["A pulsar", "A quasar was seen last night", "blazar", "magnetar"]


def test_a_restart_that_drops_a_job_is_reported(api, visit):
    status = api.get("/api/status").json()
    page = visit(api)
    busy = status | {"jobs": {"learn": {"running": True}}}
    page.route("**/api/status", lambda route: route.fulfill(json=busy))
    expect(page.get_by_role("progressbar", name="Learning")).to_be_visible()
    page.route("**/api/status", lambda route: route.fulfill(json=status | {"instance": "next"}))
    expect(page.get_by_role("alert")).to_contain_text("The server restarted while learning")


def test_each_file_that_is_left_out_is_named_in_every_view(serve, visit, learned):
    page = visit(serve(learned, largest_request=100_000), "/index")
    old_word = file("letter.doc", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600))
    choose(page, old_word, file("huge.txt", "x " * 60_000), file('a "note".md', "A quasar"))
    expect(upload(page)).to_contain_text("huge.txt: over the server’s limit")
    with page.expect_response("**/api/uploads/store?*"):
        button(page, "Add those that arrived").click()
    link(page, "Watches").click()
    page.reload()
    expect(upload(page)).to_contain_text("1 document added")
    expect(upload(page).get_by_role("listitem").filter(has_text="letter.doc")).to_contain_text(
        "docx"
    )
    expect(upload(page)).to_contain_text("huge.txt")
    button(page, "Dismiss").click()
    expect(region(page, "Activity")).to_be_hidden()


def test_an_upload_that_a_reload_cut_short_is_finished(api, visit, learned):
    page = visit(api, "/index", expected=["ERR_FAILED"])
    files = [file("a.txt", "quasar"), file("b.txt", "pulsar")]
    page.route("**/api/uploads/files*", lambda route: route.abort())
    choose(page, *files)
    expect(button(page, "Send the rest")).to_be_visible()
    page.unroute_all()
    page.reload()
    expect(upload(page)).to_contain_text("0 of 2 files arrived")
    page.get_by_label("Choose them again").set_input_files(files)
    expect(upload(page)).to_contain_text("2 documents added")
    assert len(learned) == 242


def test_learning_and_the_language_report_wherever_the_user_is(api, visit, learned):
    learned.add([{"text": f"quasar pulsar {n}"} for n in range(30)])
    words = learned.info()["vocabulary"]
    page = visit(api, "/index")
    with page.expect_response("**/api/learn"):
        button(page, "Learn again").click()
    page.goto("/")
    expect(region(page, "Activity")).to_contain_text("Search now uses the new model")
    assert learned.info()["vocabulary"] > words

    link(page, "Index").click()
    button(page, "Change the language").click()
    page.get_by_label("English").uncheck()
    page.get_by_label("German").check()
    button(page, "Change").click()
    expect(region(page, "Activity")).to_contain_text("The language has been changed")
    expect(region(page, "Model")).to_contain_text("German")
    assert learned.info()["language"] == "german"


def test_the_first_documents_leave_the_focus_on_an_open_question(empty, serve, visit):
    page = visit(serve(empty))
    choose(page, file("a.csv", "Story\nThe seal of the tap is worn\n"))
    (box := page.get_by_role("checkbox", name="Story")).focus()
    empty.add([{"text": "A quasar"}])
    expect(page.get_by_role("searchbox")).to_be_visible()
    expect(box).to_be_focused()
