"""Tables in the form: what is uploaded and ticked is what the job gets."""

import sys

from playwright.sync_api import expect

from tests.app.dashboard.form import (
    WEATHER,
    drop,
    estimated,
    run_as_shown,
    say_what_it_is,
    shown_spec,
    submitted,
    written,
)
from tests.support.client import ok

QUICK = {"type": "train", "preparation": "exact", "optimizer": {"max_iterations": 1}}


def uploaded(user, text=WEATHER, name="weather.csv"):
    return {"type": "stored", "id": ok(user.upload(text.encode(), name), 201)["id"]}


def held_uploads(tab):
    """Uploads wait in this list until the test lets them go on."""
    held = []
    tab.page.route("**/v1/datasets", lambda route: held.append(route))
    return held


def test_a_dropped_file_shows_its_columns_and_the_picked_ones_are_trained_on(tab, user, tmp_path):
    page = tab.visit("/new", "New job")
    drop(tab)
    expect(tab.row("season")).to_contain_text("a, b, c")
    page.get_by_label("Use season").uncheck()
    page.get_by_label("Encoding of degrees").select_option("bins")
    tab.field("/preparation").select_option("exact")
    expect(estimated(tab, "Qubits")).to_have_text("3")
    (tmp_path / "weather.csv").write_text(WEATHER)
    run_as_shown(tab, user, "Python", sys.executable, tmp_path)
    submitted(tab, user)
    units = [user.result(job["id"])["unit_names"] for job in user.everything("/v1/jobs")]
    assert units == [["rain", "wet", "degrees"]] * 2
    expect(tab.plot("Model against data")).to_be_visible()


def test_an_ignored_column_is_used_just_while_it_is_ticked(tab, user):
    table = "id,a,b\n" + "".join(f"{i},{i % 2},{i % 4 // 2}\n" for i in range(1, 41))
    page = written(tab, QUICK | {"dataset": uploaded(user, table)})
    expect(tab.row("Ignored")).to_contain_text("id")
    page.get_by_label("Encoding of id").select_option("bins")
    expect(page.get_by_label("Use id")).to_be_checked()
    expect(estimated(tab, "Qubits")).to_have_text("3")
    page.get_by_label("Use id").uncheck()
    assert user.result(submitted(tab, user)["id"])["unit_names"] == ["a", "b"]


def test_nothing_runs_while_a_file_uploads_or_after_it_failed(tab, user):
    page = tab.visit("/new", "New job")
    submit, held = page.get_by_role("button", name="Submit"), held_uploads(tab)
    with page.expect_request("**/v1/datasets"):
        drop(tab, "", "empty.csv")
    expect(tab.card("Estimate")).to_contain_text("empty.csv is being read")
    expect(submit).to_be_disabled()
    held.pop().continue_()
    expect(tab.card("Settings")).to_contain_text("empty.csv could not be read")
    expect(submit).to_be_disabled()
    page.reload()
    expect(tab.card("Estimate")).to_contain_text("This cannot run yet")
    assert user.post("/v1/jobs", json=shown_spec(tab)).status_code == 422


def test_of_two_files_the_one_chosen_last_counts_however_slow_the_first(tab):
    page = tab.visit("/new", "New job")
    held = held_uploads(tab)
    for name in "first.csv", "second.csv":
        with page.expect_request("**/v1/datasets"):
            drop(tab, WEATHER.replace("rain", name), name)
        expect(tab.card("Estimate")).to_contain_text(name)
    held[1].continue_()
    expect(tab.field("/name")).to_have_value("second.csv")
    second = shown_spec(tab)
    with page.expect_request_finished(lambda request: request.method == "POST" and "datasets" in request.url):
        held[0].continue_()
    expect(estimated(tab, "Qubits")).to_be_visible()
    assert shown_spec(tab) == second


def test_test_and_validation_files_leave_the_training_table_alone(tab, user):
    training = uploaded(user)
    page = written(tab, QUICK | {"dataset": training, "test_fraction": 0.2})
    drop(tab, WEATHER + "no;0;1,5;a\n", "test.csv")
    say_what_it_is(tab, "Test data")
    expect(page.locator('[data-pointer="/test_dataset"]')).to_contain_text("as they were in training")
    tab.field("/validation_dataset").select_option("stored")
    file = {"name": "validation.csv", "mimeType": "text/csv", "buffer": f"{WEATHER}no;1;2,5;b\n".encode()}
    page.locator('[data-pointer="/validation_dataset"] [type=file]').set_input_files(file)
    expect(page.get_by_text("Say how to read validation.csv")).to_be_visible()
    spec = submitted(tab, user)["spec"]
    names = {table["id"]: table["name"] for table in user.everything("/v1/datasets")}
    parts = [names[spec[part]["id"]] for part in ("dataset", "test_dataset", "validation_dataset")]
    assert parts == ["weather.csv", "test.csv", "validation.csv"]


def test_choices_outlive_reading_again_a_reload_and_back(tab, user):
    page = written(tab, QUICK | {"name": "Mine"})
    drop(tab, "a,b,c\n0,1,0\n1,0,1\n1,1,1\n", "w.csv")
    page.get_by_label("Use b", exact=True).uncheck()
    page.get_by_label("Column to predict").select_option("c")
    page.get_by_text("Say how to read w.csv").click()
    page.get_by_label("Header", exact=True).select_option("No")
    tab.press("Read it again")
    expect(page.get_by_label("Use 1")).to_be_visible()
    (table,) = user.everything("/v1/datasets")
    assert table["name"] == "w.csv"
    dataset = {"type": "stored", "id": table["id"], "columns": ["0"], "target": "2"}
    assert shown_spec(tab) == QUICK | {"name": "Mine", "dataset": dataset}
    page.reload()
    expect(page.get_by_label("Use 1")).not_to_be_checked()
    submitted(tab, user)
    page.go_back()
    expect(page.get_by_label("Column to predict")).to_have_value("2")
    assert shown_spec(tab) == QUICK | {"name": "Mine", "dataset": dataset}


def test_a_target_can_be_chosen_after_a_suggestion_or_in_a_clone(tab, user):
    job = QUICK | {"dataset": uploaded(user)}
    page = written(tab, job | {"model": {"hidden": 40}})
    tab.press("Use that")
    page.get_by_label("Column to predict").select_option("rain")
    assert "objective" not in shown_spec(tab)
    classifier = user.run(job | {"dataset": job["dataset"] | {"target": "rain"}})
    tab.visit(f"/new?clone={classifier['id']}")
    expect(tab.field("/objective")).to_have_value("conditional")
    page.get_by_label("Column to predict").select_option("")
    assert submitted(tab, user)["spec"]["objective"]["type"] == "likelihood"


def test_the_editor_shows_the_encodings_that_the_job_will_use(tab, user):
    dataset = uploaded(user)
    page = written(tab, QUICK | {"dataset": dataset})
    degrees, encoding = tab.row("degrees"), page.get_by_label("Encoding of degrees")
    expect(degrees).to_contain_text("cut near 19.5")
    encoding.select_option("bins")
    page.get_by_label("Bins of degrees").fill("4")
    page.get_by_label("Bins of degrees").blur()
    expect(degrees).not_to_contain_text("19.5")
    expect(estimated(tab, "Qubits")).to_have_text("6")
    encoding.select_option("")
    page.get_by_label("Column to predict").select_option("rain")
    expect(encoding).to_contain_text("Default: Number")
    job = submitted(tab, user)
    assert "degrees" in user.result(job["id"])["feature_coefficients"]

    written(tab, {"type": "pca", "dataset": dataset})
    expect(page.get_by_label("Use season")).not_to_be_checked()
    assert user.result(submitted(tab, user)["id"])["feature_names"] == ["wet", "degrees"]

    written(tab, {"type": "predict", "model_id": job["model_id"], "dataset": dataset})
    expect(degrees).to_be_visible()
    expect(encoding).to_have_count(0)


def test_tick_boxes_spins_dates_and_counts_are_shown_and_used_as_such(tab, user):
    rows = [f"{'x' * (i % 2)},{(-1) ** (i // 2)},2024-01-{i + 1:02},{i % 3 + 1}\n" for i in range(12)]
    dataset = uploaded(user, "ticked,spin,day,n\n" + "".join(rows))
    page = written(tab, QUICK | {"dataset": dataset})
    expect(page.get_by_label("Encoding of ticked")).to_contain_text("Default: Tick box")
    expect(page.get_by_label("Encoding of spin")).to_contain_text("Default: Spin")
    expect(tab.row("Dates")).to_contain_text("2024-01-0")
    expect(page.get_by_label("Notes on the reading")).to_contain_text("tick box")
    page.get_by_label("Weights").select_option("n")
    expect(page.get_by_label("Use n", exact=True)).to_be_disabled()
    page.get_by_label("Encoding of spin").select_option("Binary, reversed")
    encodings = {"spin": {"type": "binary", "values": [-1, 1]}}
    page.get_by_label("Encoding of ticked").select_option("Blank as missing")
    encodings["ticked"] = {"type": "category", "values": ["x"]}
    assert shown_spec(tab)["dataset"] == dataset | {"weights": "n", "encodings": encodings}
    assert user.result(submitted(tab, user)["id"])["unit_names"] == ["ticked", "spin", "day"]


def test_a_tally_counts_its_rows_unless_the_user_says_otherwise(tab, user):
    dataset = uploaded(user, "a,b,count\n0,0,50\n0,1,7\n1,0,9\n1,1,34\n")
    page = written(tab, QUICK | {"dataset": dataset})
    expect(tab.row("Counts the rows")).to_contain_text("count")
    expect(estimated(tab, "Qubits")).to_have_text("2")
    page.get_by_label("Weights").select_option("")
    expect(page.get_by_label("Use count")).to_be_checked()
    expect(estimated(tab, "Qubits")).not_to_have_text("2")


def test_header_rows_and_the_missing_marks_of_one_column_can_be_set(tab, user):
    page = tab.visit("/new", "New job")
    drop(tab, "Q1,Q2\nAge,Score\n" + "-9,-9\n30,1\n40,2\n" * 3, "survey.csv")
    page.get_by_text("Say how to read").click()
    page.get_by_label("Header rows").fill("2")
    tab.press("Read it again")
    expect(page.get_by_label("Header rows")).to_have_value("2")
    page.get_by_label("Those marks apply to").select_option(index=1)
    page.get_by_label("Missing in").fill("-9")
    with page.expect_response(lambda response: response.request.method == "PATCH"):
        tab.press("Read it again")
    expect(estimated(tab, "Qubits")).to_be_visible()
    table = ok(user.get(f"/v1/datasets/{shown_spec(tab)['dataset']['id']}"))
    assert (table["rows"], [column["missing"] for column in table["columns"]]) == (9, [3, 0])


def test_reading_again_keeps_a_table_that_the_user_had_before(tab, user):
    before = uploaded(user)
    page = tab.visit("/new", "New job")
    drop(tab)
    page.get_by_text("Say how to read").click()
    assert shown_spec(tab)["dataset"] == before
    page.get_by_label("Footer rows").fill("1")
    tab.press("Read it again")
    expect(page.get_by_text("39 rows.")).to_be_visible()
    expect(estimated(tab, "Qubits")).to_be_visible()
    assert [table["rows"] for table in user.everything("/v1/datasets")] == [39, 40]
