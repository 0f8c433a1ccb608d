import pytest
from hypothesis import settings

pytest.register_assert_rewrite("support")

from support.repo import monorepo  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def repo(tmp_path):
    return monorepo(tmp_path)


@pytest.fixture
def local_repo(tmp_path):
    return monorepo(tmp_path, remote=False)
