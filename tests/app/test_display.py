from app.cli.display import with_deviation


def test_a_deviation_and_its_mean_show_only_significant_digits():
    assert with_deviation(0.123456, 0.0123456) == "0.123 ± 0.012"
    assert (with_deviation(0.5, 0.0), with_deviation(0.123456, None)) == ("0.5 ± 0", "0.123456")
