"""Signing in, accounts, and what the page may load."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.client import ENDLESS, GIBBS, ok

MARKUP = "<img src=x onerror=alert(1)><a href='/x'>a</a>"


def test_a_link_signs_in_and_its_key_leaves_the_address_and_reaches_no_url_or_log(tab, user, lab):
    job = user.run(GIBBS | {"name": "first"})
    page = tab.visit(f"/jobs/{job['id']}", "first")
    assert page.url == f"{lab.url}/#/jobs/{job['id']}"
    page.reload()
    expect(tab.heading).to_have_text("first")
    assert not [url for url in tab.requests if user.key in url]
    assert user.key not in lab.api.log.read_text()


def test_a_wrong_key_is_refused_a_right_one_leads_on_and_a_stopped_one_says_why(new_tab, lab, user):
    tab = new_tab(lab.url)
    page = tab.visit("/jobs", "Sign in")
    page.keyboard.type("wrong\n")
    expect(page.get_by_text("The key is unknown")).to_be_visible()
    page.get_by_label("Your key").fill(f" {user.key} ")
    page.keyboard.press("Enter")
    expect(tab.heading).to_have_text("Jobs")
    other = new_tab(lab.url)
    other.visit("/new", "New job")
    ok(lab.admin.patch(f"/v1/users/{user.user_id}", json={"disabled": True}))
    for each in tab, other:
        expect(each.heading).to_have_text("Sign in")
        expect(each.page.locator("main")).to_contain_text("You were signed outThe key's user is disabled.")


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
        (f"/compare?job={jobs[0]}&job={jobs[1]}", "2 jobs side by side", "Curves"),
    ]:
        page = tab.visit(path, heading)
        expect(tab.plot(plot) if plot else page.locator("main")).to_contain_text("<img src=x")
        expect(page.locator("main img, main a[href='/x']")).to_have_count(0)


def test_the_policy_allows_no_inline_script_and_no_other_host(lab):
    for path in "/", "/docs":
        policy = httpx.get(lab.url + path, trust_env=False).headers["content-security-policy"]
        assert {"default-src 'none'", "script-src 'self'", "connect-src 'self'"} <= set(policy.split("; "))
        assert "unsafe-inline" not in policy


def test_the_reference_uploads_as_the_user_never_prints_their_key_and_signs_out_with_them(tab, new_tab, user):
    tab.visit("/account")
    docs = new_tab(tab.url)
    docs.page.goto(f"{tab.url}/docs#/datasets/upload_dataset")
    answer = docs.page.locator(".live-responses-table")

    def upload():
        docs.press("Try it out")
        table = {"name": "rain.csv", "mimeType": "text/csv", "buffer": b"rain,wet\n0,1\n1,1\n"}
        docs.page.locator("input[type=file]").set_input_files(table)
        docs.press("Execute")

    upload()
    expect(answer).to_contain_text('"rows": 2')
    assert user.key not in docs.page.content()
    with docs.page.expect_event("load"):
        tab.press("Sign out")
    upload()
    expect(answer).to_contain_text("missing_key")


@pytest.mark.parametrize("ending", ["sign out", "unshare"])
def test_a_tab_stops_showing_data_that_its_user_may_no_longer_read(new_tab, lab, user, new_user, ending):
    other, table = new_user(), ok(user.upload(b"a,b\n0,1\n1,0\n1,1\n"), 201)
    job = user.run({"dataset": {"id": table["id"]}, "preparation": "exact", "name": "private rows"})
    ok(user.patch(f"/v1/jobs/{job['id']}", json={"shared": True}))
    ok(user.patch(f"/v1/datasets/{table['id']}", json={"shared": ending == "unshare"}))
    tab = new_tab(lab.url, key=(other if ending == "unshare" else user).key)
    page = tab.visit(f"/jobs/{job['id']}", "private rows")
    expect(tab.card("Model against data")).to_be_visible()
    page.evaluate("sessionStorage.draft = 'private'")
    page.get_by_role("link", name="Account").click()
    if ending == "sign out":
        tab.press("Sign out")
        page.get_by_label("Your key").fill(other.key)
        tab.press("Sign in")
    else:
        ok(user.patch(f"/v1/datasets/{table['id']}", json={"shared": False}))
    expect(tab.heading).to_have_text(ok(other.get("/v1/users/me"))["name"])
    tab.visit(f"/jobs/{job['id']}", "private rows")
    expect(tab.card("Distribution")).to_contain_text("The data is not shown")
    assert page.evaluate("'draft' in sessionStorage") == (ending == "unshare")


def test_a_user_tells_keys_apart_and_replaces_this_browsers_without_signing_out(tab, user, lab):
    spare = ok(user.post("/v1/users/me/keys", json={"name": "laptop"}), 201)
    page = tab.on_a_phone().visit("/account")
    expect(tab.row("This browser")).to_contain_text(user.key[-4:])
    assert tab.off_screen() == []
    for row, old in ("laptop", spare["key"]), ("This browser", user.key):
        tab.press("Replace", tab.row(row))
        tab.confirm("Replace")
        new = page.locator(".secret code").inner_text()
        tab.confirm("Done")
        expect(tab.row(row)).to_contain_text(new[-4:])
        assert [lab.client(key).get("/v1/jobs").status_code for key in (old, new)] == [401, 200]
    tab.press("Revoke", tab.row("This browser"))
    tab.confirm("Revoke")
    expect(page.locator("main")).to_contain_text("You were signed outThe key is unknown, or it was revoked")


def test_the_usage_on_account_follows_what_is_stored(tab, user):
    storage = tab.visit("/account").locator(".tiles > div").filter(has_text="Storage")
    expect(storage).to_contain_text("Storage0 B")
    ok(user.upload(b"0,1\n1,1\n"), 201)
    expect(storage).not_to_contain_text("Storage0 B")


def test_a_refusal_offers_its_button_and_names_no_route(tab, user, lab):
    table = ok(user.upload(b"a,b\n0,1\n1,0\n1,1\n", "needed.csv"), 201)
    job_id = user.submit(ENDLESS | {"dataset": {"id": table["id"]}})
    page = tab.on_a_phone().visit("/library")
    assert tab.off_screen() == []
    tab.press("Delete", tab.row("needed.csv"))
    tab.confirm("Delete")
    expect(page.get_by_role("dialog")).to_contain_text("An unfinished job needs this")
    expect(page.get_by_role("dialog")).not_to_contain_text("cancel_jobs")
    tab.confirm("Cancel those jobs and delete")
    user.ended(job_id, "cancelled")
    tab.visit(f"/jobs/{job_id}")
    tab.press("Resume")
    expect(page.locator(".toast")).to_contain_text("Dataset › Id: There is no dataset")
    expect(page.locator(".toast")).not_to_contain_text("/v1/")


def test_the_limit_on_requests_is_named_and_the_page_waits_as_long_as_it_is_told(tab, user, lab):
    page = tab.visit("/jobs", "Jobs")
    page.clock.install()
    ok(lab.admin.patch(f"/v1/users/{user.user_id}", json={"limits": {"requests_per_minute": 1}}))
    user.get("/v1/users/me")
    page.get_by_role("link", name="Sweeps").click()
    expect(page.locator("#outage")).to_contain_text("your limit on requests, which is 1 a minute")
    expect(page.locator("#outage")).not_to_contain_text("?wait")
    tab.requests.clear()
    page.clock.run_for(30_000)
    assert tab.requests == []
    ok(lab.admin.patch(f"/v1/users/{user.user_id}", json={"limits": {"requests_per_minute": None}}))
    page.clock.run_for(31_000)
    expect(tab.heading).to_have_text("Sweeps")
    expect(page.locator("#outage")).to_be_hidden()


def test_polling_leaves_half_of_the_limit_on_requests_unused(new_tab, lab, new_user):
    tab = new_tab(lab.url, key=new_user(requests_per_minute=2).key)
    tab.page.clock.install()
    page = tab.visit("/sweeps", "Sweeps")  # with both requests, so the first comes back in 30 s
    tab.requests.clear()
    page.clock.run_for(15_000)
    assert tab.requests == []
    with page.expect_request("**/v1/sweeps*"):
        page.clock.run_for(16_000)


def test_an_admin_adds_limits_promotes_and_disables_a_user_on_a_phone(new_tab, lab):
    tab = new_tab(lab.url, key=lab.admin.key)
    page = tab.on_a_phone().visit("/users", "Users")
    tab.press("Add a user")
    page.get_by_label("Name", exact=True).fill("grace")
    tab.confirm("Add")
    grace = lab.client(page.locator(".secret code").inner_text())
    tab.confirm("Done")
    tab.press("Limits", tab.row("grace"))
    expect(page.get_by_label("Storage", exact=True)).to_have_value("20 GiB")
    page.get_by_label("Longest job").fill("soon")
    tab.confirm("Save")
    expect(page.get_by_role("dialog")).to_contain_text("Expected a time such as")
    page.get_by_label("Longest job").fill("12 h")
    page.get_by_label("Running jobs").fill("3")
    tab.confirm("Save")
    expect(page.get_by_role("dialog")).to_have_count(0)
    limits = ok(grace.get("/v1/users/me"))["limits"]
    assert (limits["running_jobs"], limits["job_seconds"]) == (3, 43_200)
    assert tab.off_screen() == []
    tab.press("Make admin", tab.row("grace"))
    expect(page.get_by_role("dialog")).to_contain_text("Make grace an admin?")
    assert not ok(grace.get("/v1/users/me"))["admin"]
    tab.confirm("Make admin")
    expect(tab.row("grace")).to_contain_text("Remove admin")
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
