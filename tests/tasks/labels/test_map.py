"""The map, and its three kinds of file."""

import base64
import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial import KDTree

from gistdex.errors import UsageError
from gistdex.tasks.map import layout
from gistdex.tasks.map.palette import rgb
from tests import planted
from tests.web.conftest import OFFLINE

HOSTILE = "</script><img src=x onerror=alert(1)> <!--"


def agreement(drawn, topic_of):
    topics = np.array([topic_of[id] for id in drawn.ids])
    nearest = KDTree(drawn.points).query(drawn.points, 11)[1][:, 1:]
    return (topics[nearest] == topics[:, None]).mean()


@pytest.mark.parametrize("kind", ["neighbours", "model", "deep"])
def test_neighbours_share_a_topic(index, topic_of, kind):
    assert agreement(index.map(layout=kind), topic_of) > 0.95


def test_a_model_of_two_units_is_drawn_as_it_is(index, topic_of):
    index.label(topic_of)
    index.learn("deep", bits=0, settings={"layers": "16,2", "steps": 150})
    assert agreement(index.map(layout="model"), topic_of) > 0.95


def test_documents_beyond_the_landmarks_join_their_own_kind(index, topic_of, monkeypatch):
    monkeypatch.setattr(layout, "LANDMARKS", 80)
    assert agreement(index.map(layout="model"), topic_of) > 0.95


def test_regions_are_named_by_their_own_words_as_written(index, topic_of):
    drawn = index.map(colour="region")
    assert len(drawn.regions) == 4
    for number, region in enumerate(drawn.regions):
        (topic,) = {topic_of[id] for id in np.array(drawn.ids)[drawn.region == number]}
        assert set(region.words) <= set(planted.TOPICS[topic].split())


def test_the_table_keeps_given_and_predicted_labels_apart(gistdex, path, topic_of, tmp_path):
    gistdex("map", path, "-o", file := tmp_path / "map.csv")
    rows = list(csv.DictReader(file.read_text().splitlines()))
    assert {row["id"]: row["label"] + row["predicted"] for row in rows} == topic_of
    assert sum(bool(row["label"]) for row in rows) == 8
    assert all(0 <= float(row[axis]) <= 1 for row in rows for axis in "xy")


def test_a_saved_page_holds_each_words_matches_in_the_index(index, monkeypatch):
    monkeypatch.setattr("gistdex.tasks.map.word_index.BLOCK", 70)
    monkeypatch.setattr(layout, "LANDMARKS", 40)
    index.add([{"id": "d1", "text": "Élections"}, {"id": "z", "text": "an election"}])
    search, ids = vars((drawn := index.map(with_words=True))._word_index), np.array(drawn.ids)
    for word in "elections", "election", "gasket", "report":
        gaps, shift = [0], 0
        for byte in base64.b64decode(search["postings"][search["words"][word]]):
            gaps[-1] |= (byte & 127) << shift
            gaps, shift = (gaps, shift + 7) if byte > 127 else ([*gaps, 0], 0)
        hits = index.search(word, len(ids), mode="keyword")
        assert ids[np.cumsum(gaps[:-1])].tolist() == sorted(hit.id for hit in hits)


def test_the_picture_has_every_colour(index, tmp_path):
    (drawn := index.map()).save(file := tmp_path / "map.png")
    with Image.open(file) as image:
        assert image.size == (2400, 1500)
        assert set(map(rgb, drawn.colours)) <= {colour for _, colour in image.getcolors(10**6)}


@pytest.mark.parametrize(
    "texts", [["otter"], ["", "the of"], ["red kite"] * 30, ["red kite", "red fox", "blue fox", ""]]
)
def test_tiny_and_blank_collections(empty, tmp_path, texts):
    empty.add({"id": str(i), "text": text} for i, text in enumerate(texts))
    drawn = empty.map()
    assert drawn.points.shape == (len(texts), 2)
    assert np.isfinite(drawn.points).all()
    drawn.save(tmp_path / "map.html")


def test_refusals(index, empty, tmp_path):
    for call, message in (
        (empty.map, "no documents"),
        (lambda: empty.map(layout="model"), "no model"),
        (lambda: index.map(field="team"), "no document has the field 'team'"),
        (lambda: index.map(layout="umap"), "choose from"),
        (lambda: index.map().save(tmp_path / "map.svg"), r"\.html, \.png, \.csv"),
    ):
        with pytest.raises(UsageError, match=message):
            call()


def test_the_page_works_offline_and_shows_text_as_text(index, tmp_path):
    drawn = index.map()
    drawn = replace(drawn, titles=[HOSTILE, *drawn.titles[1:]])
    drawn.save(file := tmp_path / "map.html", title=HOSTILE)
    browsing = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("the browser tests need chromium on PATH")
    expect = browsing.expect
    with browsing.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program, args=OFFLINE).new_page()
        requests, problems = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.goto(file.as_uri())
        expect(page.locator("h1")).to_have_text(HOSTILE)

        page.get_by_role("searchbox").fill("sailing")
        expect(page.get_by_role("status")).to_have_text("60 of 240 documents")

        page.get_by_role("searchbox").fill("onerror")
        page.get_by_role("button", name=HOSTILE).click()
        expect(page.locator(".map-tip b")).to_have_text(HOSTILE)
        ring = page.locator(".map-ring").bounding_box()
        page.mouse.move(ring["x"] + 100, ring["y"])
        expect(page.locator(".map-tip")).to_be_hidden()
        page.mouse.move(ring["x"] + 8, ring["y"] + 8)
        expect(page.locator(".map-tip")).to_contain_text("d0 · valves")

        name = page.locator(".map-name").first
        before = name.get_attribute("style")
        page.mouse.wheel(0, 400)
        expect(name).not_to_have_attribute("style", before)
        assert page.locator("img").count() == 0
    assert (requests, problems) == ([file.as_uri()], [])


@pytest.mark.parametrize("colour", ["region", "label"])
def test_a_few_changes_move_nothing_else_and_many_lay_it_out_again(index, topic_of, colour):
    def dots(drawn):
        groups = drawn.label if colour == "label" else drawn.region
        own = zip(drawn.points.tolist(), groups, strict=True)
        return dict(zip(drawn.ids, ((p, drawn.colours[g]) for p, g in own), strict=True))

    before = dots(index.map(colour=colour))
    index.delete("d100")
    del before["d100"]
    assert dots(index.map(colour=colour)) == before

    index.add([{"id": "boat", "text": "mast rudder keel hull"}])
    after = dots(drawn := index.map(colour=colour))
    (_, shade), nearest = after.pop("boat"), KDTree(drawn.points).query(drawn.points[0], 2)[1][1]
    assert (after, shade, topic_of[drawn.ids[nearest]]) == (before, before["d2"][1], "sailing")

    index.delete([f"d{i}" for i in range(120, 240)])
    assert dots(index.map(colour=colour))["d2"][0] != before["d2"][0]


def test_a_regions_name_loses_the_words_of_deleted_documents(index):
    word = min(index.map().regions[0].words, key=lambda word: index.search(word).total)
    index.delete(ids := index.matching(word))
    assert len(ids) < 48
    assert word not in str(index.map().to_dict())
