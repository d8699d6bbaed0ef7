import pytest
from pydantic import TypeAdapter, ValidationError

from app.units import Bytes, Seconds, bytes_text, seconds_text

SIZE, TIME = TypeAdapter(Bytes).validate_python, TypeAdapter(Seconds).validate_python


def test_sizes_and_times_are_read_in_any_letter_case_with_or_without_a_space():
    sizes = [1500, "1500", "1.5e3", "1.5 kB", " 2gib ", "20G", ".5 TiB"]
    assert list(map(SIZE, sizes)) == [1500, 1500, 1500, 1500, 2**31, 20 * 10**9, 2**39]
    times = [0.5, "0.5", "500 ms", "90min", "1.5 H", "1 day", "2w"]
    assert list(map(TIME, times)) == [0.5, 0.5, 0.5, 5400, 5400, 86_400, 1_209_600]


@pytest.mark.parametrize("read", [SIZE, TIME])
@pytest.mark.parametrize(
    "given", ["", "1,5", "1 h 30 min", "2 GiB each", "-1", "0", "nan", "1e99", "9" * 400, 0]
)
def test_what_is_not_one_positive_quantity_is_refused_and_never_read_in_part(read, given):
    with pytest.raises(ValidationError):
        read(given)


def test_messages_use_the_unit_that_suits_the_amount():
    assert list(map(bytes_text, [0, 1023, 1536, 20 * 2**30])) == ["0 B", "1023 B", "1.5 KiB", "20 GiB"]
    assert list(map(seconds_text, [0.01, 90, 5400, 604_800])) == ["0.01 s", "90 s", "90 min", "7 days"]
