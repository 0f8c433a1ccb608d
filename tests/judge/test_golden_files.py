"""Data that only tests use is a test, wherever it lies. Data that the product reads is source."""

import pytest

from nightcrew.judge.golden import GoldenFiles
from nightcrew.judge.suite import TestFiles as Suite
from nightcrew.model.component import Component, Components
from nightcrew.system.git.repository import Repository
from support.repo import Repo

CODE = {
    "app.py": """\
# The tests compare with "data/table.csv".
RATES = open("data/rates.json")
TEXTS = open(f"locales/{language}.json")
SEED = open("fixtures/seed.json")
""",
    "web.js": "const units = require('./data/units');\n",
    "scripts/record.py": 'open("data/table.csv", "w")\n',
    "Makefile": "app:\n\tcp logo.png dist\ntest:\n\t./app | diff - want.txt\n",
    "tests/test_app.py": """\
read("data/table.csv", "data/rates.json", "data/units.json", "locales/en.json")
read("README.md", "package.json", "locales/expected_en.txt")
for case in Path("cases").iterdir(): ...
""",
}
GOLDEN = [
    "mul.golden",
    "a/Mul.approved.txt",
    "__fixtures__/a.js",
    "expected/a.js",
    "goldens/a.png",
    "sum.out",
    "fixtures/other.json",
    "data/table.csv",
    "cases/one.txt",
    "want.txt",
    "locales/expected_en.txt",
]
SOURCE = [
    "data/rates.json",
    "data/units.json",
    "data/unnamed.csv",
    "locales/en.json",
    "fixtures/seed.json",
    "golden/ratio.py",
    "README.md",
    "package.json",
    "logo.png",
    "lifted.out",
]


@pytest.fixture(scope="module")
def counted_as_tests(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("golden")).create(CODE | dict.fromkeys(GOLDEN + SOURCE, "1\n"), remote=False)
    base = repo.tip
    # The change cannot make a golden file source by naming it.
    repo.commit({"app.py": 'open("data/table.csv")\n'} | dict.fromkeys(GOLDEN + SOURCE, "2\n"))
    repository = Repository.around(repo.root, repo.env)
    suite = Suite(Components([Component("web", test_files=("!lifted.out",))]), (), {})
    changes = repository.changes(base, repo.tip)
    golden = GoldenFiles(repository, suite, []).among(changes, base, repo.tip)
    return golden | {change.path for change in changes if change.path in suite}


def test_golden_files_are_told_from_the_data_of_the_product(counted_as_tests):
    assert counted_as_tests == set(GOLDEN)
