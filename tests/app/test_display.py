from types import SimpleNamespace

from app.cli.display import with_deviation
from app.cli.result_views import show_contents


def test_a_deviation_and_its_mean_show_only_significant_digits():
    assert with_deviation(0.123456, 0.0123456) == "0.123 ± 0.012"
    assert (with_deviation(0.5, 0.0), with_deviation(0.123456, None)) == ("0.5 ± 0", "0.123456")


def test_a_coefficient_just_within_three_errors_of_zero_says_how_far_it_is(capsys):
    document = {"hamiltonian": {"ZZ": -1.1404, "ZI": 1.0}, "coefficient_errors": {"ZZ": 0.3848, "ZI": 0.2}}
    show_contents(SimpleNamespace(document=document))
    near, far = capsys.readouterr().out.splitlines()[-2:]
    assert near.endswith("-1.1404 ± 0.38, only 2.9 errors from 0")
    assert far.endswith("1.0000 ± 0.2")
