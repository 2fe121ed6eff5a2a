import os
import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import sync_playwright

HOSTILE = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = [
    pytest.mark.skipif(not BROWSER and not os.environ.get("CI"), reason="needs Chromium"),
    pytest.mark.xdist_group("site"),
]


@pytest.fixture(scope="module")
def site(shared_world):
    world = shared_world
    world.pack_case(title="Packing short data")
    symptom = '[[symptom]]\nwhen = { trl = ">=1.6" }\nraises = "OSError"\nmessage = "script"\n'
    body = f"if trl.__version__ >= '1.6': raise OSError({HOSTILE!r})"
    world.case("hostile", body, toml=symptom, title=f"Logs ' {HOSTILE}", kind="silent")
    world.case("other", library="transformers")
    world("sweep", "--package", "trl", "--from", "1.4", "--to", "1.7")
    for date in ("2024-06-10", "2024-07-05"):
        world("nightly", "--date", date)
    world("report", world.write("run.json", world("run", "--json").out), "--record")
    world.index.close()
    shutil.rmtree(world.cache)
    assert world("report", "--out", "from history").code == 0
    return world.folder / "from history"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(), []
    page.on("pageerror", problems.append)
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or problems.append(r.url))
    yield page
    page.close()
    assert problems == []


def test_the_front_page_leads_with_what_changed(site, page):
    page.goto((site / "index.html").as_uri())
    text = page.inner_text("main")
    order = [
        "2024-07-05",
        "What changed",
        "trl 1.5 -> 1.6",
        "tunecheck run pack --stack 2024-07-05",
        "Still open",
        "Every case",
    ]
    assert sorted(order, key=text.index) == order
    assert page.locator("tr:has-text('pack') td").all_inner_texts() == [".", "R", ".", "."]


def test_the_filters_work_by_keyboard_and_survive_a_reload(site, page):
    def shown():
        return page.locator(".grid tbody tr:visible a").all_inner_texts()

    page.goto((site / "index.html").as_uri())
    page.select_option("[name=library]", "trl")
    assert shown() == ["hostile", "pack"]
    page.focus("[name=library]")
    for key in ("Tab", "ArrowDown"):
        page.keyboard.press(key)
    assert shown() == ["pack"]
    page.keyboard.press("Tab")
    page.keyboard.type("SHORT nothing")
    assert shown() == []
    page.fill("[name=text]", "SHORT")
    page.reload()
    assert (shown(), page.inner_text("output")) == (["pack"], "1 of 3 cases")


def test_a_library_page_says_what_a_move_gains_and_risks(site, page):
    page.goto((site / "libraries/trl.html").as_uri() + "?from=1.4&to=1.7")
    assert page.locator("#comparison h2").all_inner_texts()[:2] == ["You gain: 1", "You risk: 1"]
    page.click("#comparison section:first-child a")
    assert page.inner_text("h1") == "Packing short data"
    assert page.locator(".history span").all_inner_texts() == ["R", "R", ".", "."]


def test_every_page_has_working_links_fits_a_phone_and_shows_logs_as_text(site, page):
    page.set_viewport_size({"width": 375, "height": 700})
    for path in sorted(site.rglob("*.html")):
        page.goto(path.as_uri())
        for link in page.eval_on_selector_all("a", "links => links.map(a => a.href)"):
            assert link.startswith("https:") or Path(unquote(urlsplit(link).path)).is_file()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert page.evaluate("window.ran") is None and page.locator("img").count() == 0
        assert "compatible" not in page.inner_text("body")
    page.goto((site / "cases/hostile.html").as_uri())
    assert f"OSError: {HOSTILE}" in page.inner_text("main")
