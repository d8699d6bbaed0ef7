"""The installed Chromium, driven as a user of the dashboard."""

import shutil
from contextlib import closing, contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.servers import program

FLAGS = ["--disable-gpu", "--disable-software-rasterizer"]
DRAWN = "plot => plot.querySelector('.main-svg') && plot.data"
OFF_SCREEN = """buttons => buttons.filter((button) => {
    const edge = button.closest(".scroller")?.getBoundingClientRect().right ?? innerWidth;
    return button.getBoundingClientRect().right > edge + 1;
}).map((button) => button.textContent)"""


@contextmanager
def chromium():
    """One profile for all tabs, so that Plotly is fetched and compiled once. The shell is quicker."""
    path = shutil.which("chromium-headless-shell") or program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch_persistent_context("", executable_path=path, args=FLAGS)
        with closing(browser):
            yield browser


def forget(browser, url):
    """Empty a site's localStorage. Close its tabs first, since one that is reloading may never close."""
    tools = browser.new_cdp_session(browser.pages[0])
    tools.send("Storage.clearDataForOrigin", {"origin": url, "storageTypes": "local_storage"})
    tools.detach()


class Tab:
    """A page of the dashboard. With a `key`, the first visit signs in by link."""

    def __init__(self, browser, url, key=None):
        self.url, self._key = url, key
        self.faults, self.requests = [], []
        self.page = browser.new_page()
        self.page.on("pageerror", lambda error: self.faults.append(error.stack or error.message))
        self.page.on("console", self._check_message)
        self.page.on("request", self._check_request)

    def _check_message(self, message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def _check_request(self, request):
        self.requests.append(request.url)
        if not request.url.removeprefix("blob:").startswith((self.url, "data:")):
            self.faults.append(f"requested {request.url}")

    def close(self):
        self.page.close()

    def visit(self, path, heading=None):
        key, self._key = self._key, None
        self.page.goto(f"{self.url}/#{path}" + (f"{'&' if '?' in path else '?'}key={key}" if key else ""))
        expect(self.heading).to_have_text(heading) if heading else expect(self.heading).to_be_visible()
        return self.page

    @property
    def heading(self):
        return self.page.get_by_role("heading", level=1)

    def card(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def row(self, text):
        return self.page.get_by_role("row").filter(has_text=text)

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def confirm(self, verb):
        self.press(verb, self.page.get_by_role("dialog"))

    def field(self, pointer):
        """The control for a field of the spec."""
        return self.page.locator(f'[data-pointer="{pointer}"] > :is(input, select, textarea)')

    def plot(self, name):
        return self.page.get_by_role("figure", name=name, exact=True)

    def traces(self, name):
        """What Plotly was given for a figure, once it has drawn it."""
        return self.page.wait_for_function(DRAWN, arg=self.plot(name).element_handle()).json_value()

    def on_a_phone(self):
        self.page.set_viewport_size({"width": 390, "height": 800})
        return self

    def off_screen(self):
        """The buttons that one would have to scroll sideways for."""
        return self.page.locator(":is(main, dialog) :is(button, .button):visible").evaluate_all(OFF_SCREEN)

    def downloaded(self, name):
        with self.page.expect_download() as download:
            self.press(name)
        return download.value.path().read_bytes()
