"""What the tests of the form for a new job share."""

import json
import subprocess

from playwright.sync_api import expect

from tests.support.lab import clean_environment

WEATHER = "rain;wet;degrees;season\n" + "".join(
    f"{'yes' if i % 2 else 'no'};{i % 4 // 3};{i},5;{'abc'[i % 3]}\n" for i in range(40)
)
DRAG = """([name, text]) => {
    const drag = new DataTransfer();
    drag.items.add(new File([text], name));
    return drag;
}"""


def drop(tab, text=WEATHER, name="weather.csv", on=None):
    transfer = tab.page.evaluate_handle(DRAG, [name, text])
    (on or tab.card("Settings")).dispatch_event("drop", {"dataTransfer": transfer})


def say_what_it_is(tab, part):
    tab.page.get_by_role("radio", name=part).check()
    tab.confirm("Use it")


def json_editor(tab):
    return tab.page.get_by_label("The spec as JSON")


def shown_spec(tab):
    return json.loads(json_editor(tab).input_value())


def written(tab, spec):
    """The form, filled in through its JSON."""
    tab.visit("/new", "New job")
    json_editor(tab).fill(json.dumps(spec))
    return tab.page


def estimated(tab, name):
    """A number under Estimate, once it is that of the form as it stands."""
    expect(tab.card("Estimate").get_by_role("status")).not_to_have_attribute("aria-busy", "true")
    return tab.card("Estimate").locator(f"dt:text-is('{name}') + dd")


def run_as_shown(tab, user, language, interpreter, folder=None):
    tab.press(language)
    code = tab.page.get_by_role("group", name="Request").inner_text()
    environment = clean_environment() | {"QBM_KEY": user.key, "no_proxy": "*"}
    subprocess.run([interpreter, "-c", code], env=environment, cwd=folder, check=True)


def submitted(tab, user):
    tab.press("Submit")
    tab.page.wait_for_url("**/#/jobs/*")
    return user.ended(tab.page.url.rpartition("/")[2])
