import json

import pytest

from perfsuite.importers.reading import ImportOptions, read_results


@pytest.fixture
def read(tmp_path):
    """Saves text, bytes or JSON content as a file, and reads that."""

    def save_and_read(content, name="results", **options):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_results(path, ImportOptions(**{"commit": "given"} | options))

    return save_and_read
