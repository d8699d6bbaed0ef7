"""Signing in, accounts, and what the page may load."""

import httpx
from playwright.sync_api import expect

from tests.support.client import GIBBS, ok

MARKUP = "<img src=x onerror=alert(1)><a href='/x'>a</a>"


def test_a_link_signs_in_and_its_key_leaves_the_address_and_reaches_no_url_or_log(tab, user, lab):
    job = user.run(GIBBS | {"name": "first"})
    page = tab.visit(f"/jobs/{job['id']}", "first")
    assert page.url == f"{lab.url}/#/jobs/{job['id']}"
    page.reload()
    expect(tab.heading).to_have_text("first")
    assert not [url for url in tab.requests if user.key in url]
    assert user.key not in lab.api.log.read_text()


def test_a_wrong_key_is_refused_a_right_one_leads_on_and_a_revoked_one_signs_out(new_tab, lab, user):
    tab = new_tab(lab.url)
    page = tab.visit("/jobs", "Sign in")
    page.keyboard.type("wrong\n")
    expect(page.get_by_text("The key is unknown")).to_be_visible()
    page.get_by_label("Your key").fill(f" {user.key} ")
    page.keyboard.press("Enter")
    expect(tab.heading).to_have_text("Jobs")
    ok(lab.admin.patch(f"/v1/users/{user.user_id}", json={"disabled": True}))
    expect(tab.heading).to_have_text("Sign in")


def test_someone_elses_link_does_not_switch_accounts_unasked(tab, user, new_user):
    page = tab.visit("/jobs")
    page.goto(f"{tab.url}/#/account?key={new_user().key}")
    tab.confirm("Back")
    expect(tab.heading).to_have_text(ok(user.get("/v1/users/me"))["name"])


def test_names_tags_and_columns_stay_text_in_pages_and_plots(tab, user):
    table = ok(user.upload(f"{MARKUP},b\n0,1\n1,0\n1,1\n".encode(), "<b>t.csv"), 201)
    spec = {"dataset": {"id": table["id"]}, "preparation": "exact", "name": MARKUP, "tags": [MARKUP]}
    jobs = [user.run(spec)["id"] for _ in range(2)]
    for path, heading, plot in [
        ("/jobs", "Jobs", None),
        ("/library", "Data and models", None),
        (f"/jobs/{jobs[0]}", MARKUP, "Coupling map"),
        (f"/compare?job={jobs[0]}&job={jobs[1]}", "Compare 2 jobs", "Curves"),
    ]:
        page = tab.visit(path, heading)
        expect(tab.plot(plot) if plot else page.locator("main")).to_contain_text("<img src=x")
        expect(page.locator("main img, main a[href='/x']")).to_have_count(0)


def test_the_policy_allows_no_inline_script_and_no_other_host(lab):
    for path in "/", "/docs":
        policy = httpx.get(lab.url + path, trust_env=False).headers["content-security-policy"]
        assert {"default-src 'none'", "script-src 'self'", "connect-src 'self'"} <= set(policy.split("; "))
        assert "unsafe-inline" not in policy


def test_the_reference_works_offline_with_the_dashboards_key(tab):
    page = tab.visit("/jobs")
    page.goto(f"{tab.url}/docs#/operations/list_workers")
    tab.press("Try it out")
    tab.press("Execute")
    expect(page.locator(".live-responses-table")).to_contain_text("busy_slots")


def test_an_admin_adds_limits_and_disables_a_user(new_tab, lab):
    tab = new_tab(lab.url, key=lab.admin.key)
    page = tab.visit("/users", "Users")
    tab.press("Add a user")
    page.get_by_label("Name", exact=True).fill("grace")
    tab.confirm("Add")
    grace = lab.client(page.locator(".secret code").inner_text())
    tab.confirm("Done")
    tab.press("Limits", tab.row("grace"))
    page.get_by_label("Running jobs").fill("0")
    tab.confirm("Save")
    expect(page.get_by_role("dialog")).to_contain_text("Running jobs: ")
    page.get_by_label("Running jobs").fill("3")
    tab.confirm("Save")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert ok(grace.get("/v1/users/me"))["limits"]["running_jobs"] == 3
    tab.press("Disable", tab.row("grace"))
    tab.confirm("Disable")
    expect(tab.row("grace")).to_contain_text("Disabled")
    assert grace.get("/v1/users/me").status_code == 401


def test_a_user_stores_and_removes_an_ibm_key_which_is_never_shown(tab, user):
    instance = "crn:v1:bluemix:public:quantum-computing:us-east:a/0123:4567::"
    page = tab.visit("/account")
    expect(page.get_by_role("link", name="Users")).to_have_count(0)
    page.get_by_label("IBM API key").fill("k" * 44)
    page.get_by_label("Instance").fill(instance)
    tab.press("Save", tab.card("IBM Quantum"))
    expect(tab.card("IBM Quantum")).to_contain_text("A key is stored")
    expect(page.get_by_label("IBM API key")).to_have_value("")
    assert ok(user.get("/v1/credentials/ibm"))["instance"] == instance
    tab.press("Remove")
    tab.confirm("Remove")
    expect(tab.card("IBM Quantum")).to_contain_text("No key is stored")
