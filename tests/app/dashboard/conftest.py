"""Chromium, and one installation for it to look at."""

import pytest
from playwright.sync_api import expect

from tests.app.dashboard.browser import Tab, chromium, forget
from tests.support.lab import Lab

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def lab(request, tmp_path_factory):
    """On SQLite alone: the dashboard cannot tell the databases apart."""
    with Lab(tmp_path_factory.mktemp("lab")) as lab:
        lab.serve(workers=1)
        request.getfixturevalue("browser")  # which starts while the engine warms up
        lab.ready()
        yield lab


@pytest.fixture
def new_tab(browser):
    """A script error, a breach of the policy or a request to another host fails the test."""
    tabs = []

    def make(url, key=None):
        tabs.append(Tab(browser, url, key))
        return tabs[-1]

    yield make
    for tab in tabs:
        tab.close()
    for url in {tab.url for tab in tabs}:
        forget(browser, url)
    assert [fault for tab in tabs for fault in tab.faults] == []


@pytest.fixture
def tab(new_tab, lab, user):
    return new_tab(lab.url, key=user.key)
