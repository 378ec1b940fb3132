"""The header on long pages and phones, and the reader's place across languages."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE

pytestmark = pytest.mark.xdist_group("site")

DESKTOP = {"width": 1280, "height": 800}
TOP_OF = "element => element.getBoundingClientRect().top"


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_header_stays_in_view_and_leads_to_every_page(sample, viewport):
    with sample.open(viewport=viewport) as page:
        page.goto(f"{sample.newest}/methodology/")
        page.evaluate("scrollTo(0, 4000)")
        for control in (".open-search", ".other-language", ".releases summary"):
            expect(page.locator(control)).to_be_in_viewport(ratio=1)
        page.locator(".page-menu summary").click()
        assert page.evaluate("scrollY") == 4000
        page.locator(".page-menu").get_by_text("Models", exact=True).click()
        expect(page).to_have_url(f"{sample.address}{sample.newest}/models/")


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_switching_language_keeps_the_place_on_the_methodology(sample, viewport):
    with sample.open(viewport=viewport) as page:
        page.goto(f"{sample.newest}/methodology/")
        id = page.locator("#content :is(h2, h3)[id]:visible").nth(-3).get_attribute("id")
        heading = page.locator(f"[id='{id}']")
        heading.evaluate("element => element.scrollIntoView()")
        assert page.evaluate("scrollY") > 3000
        before = heading.evaluate(TOP_OF)
        for folder in ("zh/", ""):
            page.locator(".other-language").click()
            page.wait_for_url(f"**/{sample.newest}/{folder}methodology/#*")
            is_back = f"element => Math.abs(({TOP_OF})(element) - {before}) < 30"
            page.wait_for_function(is_back, arg=heading.element_handle())
            header = page.locator(".md-header").bounding_box()
            assert heading.evaluate(TOP_OF) >= header["y"] + header["height"]


@pytest.mark.parametrize("name", ["sample", "hostile"])
def test_a_phone_shows_the_whole_title(request, name):
    site = request.getfixturevalue(name)
    with site.open(viewport={"width": 320, "height": 640}) as page:
        page.goto(f"{site.newest}/methodology/")
        title = page.locator(".site-title")
        expect(title).to_be_in_viewport(ratio=1)
        assert page.title().endswith(f" {title.inner_text()}")
        assert title.evaluate(
            "e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight + 1"
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
