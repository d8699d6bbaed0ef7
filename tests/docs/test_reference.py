import re

from docs import spec_reference
from qbm_engine.jobs.train.spec import Train


def test_the_reference_is_current():
    assert spec_reference.PAGE.read_text(encoding="utf-8") == spec_reference.page(), "Run `make reference`."


def test_the_reference_has_every_field_and_no_dead_link():
    page = spec_reference.page()
    assert all(f"| `{field}` |" in page for field in Train.model_fields if field != "type")
    anchors = [title.replace(": ", "-") for title in re.findall(r"^##+ (.*)", page, re.MULTILINE)]
    assert len(anchors) == len(set(anchors))
    assert set(re.findall(r"\]\(#(.*?)\)", page)) <= set(anchors)
