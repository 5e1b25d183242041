import warnings

import bitlore
import pytest


@pytest.fixture
def load(tmp_path):
    """Read text or bytes as a file. The warnings must be the table's notes."""

    def load(content, name="table.csv", reader=bitlore.read_data, **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", bitlore.InputWarning)
            data = reader(path, **options)
        assert [str(each.message) for each in caught] == [f"{path}: {n}" for n in data.notes]
        return data

    return load
