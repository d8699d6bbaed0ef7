import numpy as np
import pytest

from qbm_engine.core.lane_blocks import add_product, read_singles, write_singles
from qbm_engine.core.lanes import SINGLE_LANES


@pytest.mark.parametrize("columns", [1, 15, 16, 17, 50])
@pytest.mark.parametrize("first", [0, 16, 32])
def test_rows_go_into_lanes_and_back_and_no_other_row_is_written(columns, first):
    values = np.random.default_rng(0).random((37, columns), np.float32)
    read_singles(values, first, block := np.empty((columns, SINGLE_LANES), np.float32))
    rows = np.minimum(first + np.arange(SINGLE_LANES), len(values) - 1)
    np.testing.assert_array_equal(block.T, values[rows])
    padded, expected = np.zeros((2, 50, columns), np.float32)
    write_singles(block, padded[: len(values)], first)
    expected[rows] = values[rows]
    np.testing.assert_array_equal(padded, expected)


@pytest.mark.parametrize("rows", [0, 1, 6, 13])
def test_a_product_is_added_once_to_each_row(rows):
    random = np.random.default_rng(0)
    sums, matrix, block = (random.random(shape, np.float32) for shape in [(rows, 16), (rows, 9), (9, 16)])
    expected = sums + matrix @ block
    add_product(sums, matrix, block)
    np.testing.assert_allclose(sums, expected, rtol=1e-6)
