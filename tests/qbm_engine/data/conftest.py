import pytest

from qbm_engine.data.table_spec import TableOptions
from qbm_engine.data.tables import read_table


@pytest.fixture
def upload(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, name, TableOptions(**options))

    return read
