"""The ward board in Chromium, against a real service on loopback. All patients are synthetic."""

import json
import re
import shutil
import subprocess
import sys
import urllib.request

import pytest
from playwright.sync_api import expect, sync_playwright

from online_poss import datasets

MARKUP = "<img src=x onerror=alert(1)>/?#&"
TOKEN = "a-secret-for-this-test"
USUAL = {"age": 65, "sex": "female", "breathing": 18, "temperature": 37.1, "lactate": 1.9}
CALM = USUAL | {"pulse": 68, "pressure": 138, "breathing": 15, "age": 45}
ILL = USUAL | {"pulse": 112, "pressure": 95, "breathing": 25, "age": 85, "lactate": 2.9}

expect.set_options(timeout=20_000)


class Service:
    def __init__(self, folder):
        (folder / "token").write_text(TOKEN)
        self.folder, self.port = folder, "0"
        self.start()

    def start(self):
        flags = "--target ill --patient patient --time hour --model logistic --risk 0.2"
        flags += f" --positive true --state state --token-file token --port {self.port}"
        command = [sys.executable, "-m", "online_poss", "serve", *flags.split()]
        self.process = subprocess.Popen(command, cwd=self.folder, stderr=subprocess.PIPE, text=True)
        found = (re.search(r"http://127\.0\.0\.1:(\d+)", line) for line in self.process.stderr)
        self.url, self.port = next(filter(None, found)).group(0, 1)

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=60)

    def post(self, *rows):
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {TOKEN}"}
        request = urllib.request.Request(f"{self.url}/events", json.dumps(rows).encode(), headers)
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("service"))
    try:
        rows = [x | {"ill": y} for x, y in datasets.Ward(n_stays=400, seed=0)]
        for start in range(0, len(rows), 500):
            service.post(*rows[start : start + 500])
        charts = {"Calm": CALM, "Ill": ILL, MARKUP: CALM | {"pulse": 9999}}
        service.post(*({"patient": name, "hour": 1000, **x} for name, x in charts.items()))
        service.post({"patient": "Ill", "hour": 1001, "pulse": 118})
        yield service
    finally:
        service.stop()


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    assert path, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def page(browser, service):
    """Every test also checks that the page asks no other host, and that no script fails."""
    login = {"username": "nurse", "password": TOKEN}
    size = {"width": 1440, "height": 900}
    page = browser.new_page(http_credentials=login, viewport=size, has_touch=True)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(service.url)
    expect(names(page)).to_have_count(3)
    yield page
    page.close()
    assert not errors
    assert all(url.startswith(service.url) for url in requests)


def names(page):
    return page.locator("#stays tr:visible a")


def test_the_three_states_are_in_words_and_the_most_urgent_is_first(page):
    expect(names(page)).to_have_text(["Ill", MARKUP, "Calm"])
    states = ["Act", "The model does not know", "No action"]
    expect(page.locator("#stays .badge")).to_have_text(states)
    expect(page.locator("#stays tr").nth(1)).to_contain_text("A strange value. pulse: 9999")
    expect(page.locator("#stays .interval").first).to_have_text(re.compile(r"\d+% to >?\d+%"))
    expect(page.locator("header")).to_contain_text("A research tool, not a medical device")


def test_a_patients_page_and_the_search_work_by_keyboard(page):
    page.keyboard.press("/")
    page.keyboard.type("il")
    expect(names(page)).to_have_text(["Ill"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Patient Ill")).to_be_focused()
    expect(page.locator("#history .band")).to_be_visible()
    expect(page.locator("#drivers")).to_contain_text("breathing raises the risk")
    expect(page.locator("#chart tr", has_text="pulse")).to_contain_text("118hour 1001115")
    page.keyboard.press("Escape")
    expect(page.locator("#patient")).to_be_hidden()
    expect(names(page)).to_be_focused()
    page.get_by_role("searchbox").fill("nobody")
    expect(page.locator("#empty")).to_have_text("No patient matches your search.")


def test_on_a_tablet_a_tap_opens_a_patient_whose_name_stays_text(page):
    page.set_viewport_size({"width": 768, "height": 1024})
    assert page.locator("#ward").evaluate("ward => ward.scrollWidth <= ward.clientWidth")
    page.locator("#stays tr").nth(1).tap()
    expect(page.locator("#name")).to_have_text(f"Patient {MARKUP}")
    expect(page.locator("#chart")).to_contain_text("9999")
    expect(page.locator("#ward")).to_be_hidden()
    expect(page.locator("img")).to_have_count(0)
    page.get_by_role("link", name="All patients").tap()
    expect(names(page)).to_have_count(3)


def test_it_updates_by_itself_and_keeps_the_focus(page, service):
    service.post({"patient": "New", "hour": 1002, **CALM})
    link = page.get_by_role("link", name="New")
    link.focus()
    service.post(*({"patient": "New", "hour": 1003 + i, **ILL} for i in range(9)))
    expect(page.locator("#counts .act")).to_have_text("Act: 2")
    expect(page.locator("#stays tr", has=link)).to_contain_text("rising")
    expect(link).to_be_focused()
    link.click()
    expect(page.locator("#details")).to_be_visible()
    service.post({"patient": "New", "hour": 1012, "ill": True})
    expect(page.locator("#closed")).to_have_text("This patient has no open stay.")
    expect(names(page)).to_have_count(3)


def test_it_says_when_it_has_lost_the_service_and_finds_it_again(page, service):
    service.stop()
    try:
        expect(page.get_by_role("alert")).to_contain_text("has lost the service")
        expect(page.get_by_role("alert")).to_contain_text("may be out of date")
    finally:
        service.start()
    expect(page.locator("#lost")).to_be_hidden()
    expect(names(page)).to_have_count(3)
