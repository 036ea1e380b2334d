"""Finding things on the page by what a user sees."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect

PHONE = {"viewport": {"width": 360, "height": 720}, "is_mobile": True, "has_touch": True}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def question(page):
    return page.locator("#question")


def reader(page):
    return page.locator("#sheet")


def toast(page):
    return page.locator(".toast")


def shown_hits(page):
    return page.locator(".hit h3 a")


def titles(hits):
    return [hit.title for hit in hits]


def enter(control, text):
    control.fill(text)
    control.press("Enter")
