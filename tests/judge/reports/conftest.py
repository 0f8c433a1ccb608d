import pytest


@pytest.fixture
def saved(tmp_path):
    """Write a text to a file, and return its path."""

    def save(text):
        (tmp_path / "report").write_bytes(text.encode())
        return tmp_path / "report"

    return save
