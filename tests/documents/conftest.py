import pytest

import featmatrix


@pytest.fixture
def read(tmp_path):
    """Save files in a folder, and return every document of `path` in it."""

    def documents(files, path=".", **settings):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        index = featmatrix.Index(tmp_path / path, **settings)
        return index.documents(index.sorted_docnos.to_pylist())

    return documents
