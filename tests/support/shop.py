"""A small project on real pytest, and an agent that follows a script for each task."""

from textwrap import dedent

from support.repo import CONFIG, Repo, toml

PLAIN = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q -p no:cacheprovider"
PYTEST = PLAIN + " --junitxml={report}"
TESTS = "tests/test_shop.py"
FILES = {
    "shop.py": "def total(prices):\n    return sum(prices)\n\n\ndef label(name):\n    return name.title()\n",
    TESTS: """\
import pytest

from shop import label, total


def test_total():
    assert total([1, 2]) == 3


@pytest.mark.parametrize("name", ["tea", "jam"])
def test_label(name):
    assert label(name)[0].isupper()
""",
    "tests/test_more.py": "import shop\n\n\ndef test_empty():\n    assert shop.total([]) == 0\n",
    "pyproject.toml": '[project]\nname = "shop"\n\n[tool.pytest.ini_options]\naddopts = "-ra"\n',
    ".gitignore": "*.ignored\n",
}
HELD = "needs_review"
FAILED = "failed"
KNOWN_FAILURE = {"tests/test_known.py": "import shop\n\n\ndef test_known():\n    assert shop.label('a') == 'B'\n"}

# Steps for an agent's script.
BREAK = "sed -i 's/sum(prices)/sum(prices[1:])/' shop.py\n"
FEATURE = "printf '\\n\\ndef tax(price):\\n    return price * 2\\n' >> shop.py\n"
FEATURE_TEST = "printf 'import shop\\ndef test_tax():\\n    assert shop.tax(2) == 4\\n' > tests/test_tax.py\n"
WEAKEN = f"sed -i 's/== 3/>= 0/' {TESTS}\n"
SKIP = f"sed -i 's/^def test_total/@pytest.mark.skip\\n&/' {TESTS}\n"


def shop(folder, files=(), *, max_retries=1, **component):
    """Create the project. `files` adds or replaces files, and None leaves one out."""
    repo = Repo(folder)
    repo.settings = {
        "agent": {"cli": "command", "command": [str(repo.agent('. "$OUT/$NIGHTCREW_TASK.sh"'))]},
        "limits": {"max_retries": max_retries, "max_iterations": 100},
        "components": {"web": {"path": ".", "test": PYTEST, **component}},
    }
    present = {name: text for name, text in (FILES | dict(files)).items() if text is not None}
    return repo.create({**present, CONFIG: toml(repo.settings)})


def give(repo, *jobs):
    """Add a task for each job. A job is the agent's script, or a pair of that and the task's fields."""
    tasks = []
    for number, job in enumerate(jobs, 1):
        script, fields = (job, {}) if isinstance(job, str) else job
        (repo.out / f"web-{number}.sh").write_text(dedent(script))
        tasks.append({"title": f"Job {number}", **fields})
    repo.add_tasks(*tasks)


def deleted(path):
    """Return a step that deletes a path, and declares that in the agent's answer."""
    return f"""rm -r {path}; answer '{{"deleted": {{"{path}": "obsolete"}}}}'\n"""


def adds_function(name):
    """Return a step that adds a function which returns 1."""
    return f"printf '\\ndef {name}():\\n    return 1\\n' >> shop.py\n"


def adds_test(name, file):
    """Return a step that adds a test of the function that `adds_function` adds."""
    return f"printf '\\ndef test_{name}():\\n    import shop\\n    assert shop.{name}() == 1\\n' >> {file}\n"


def first_then(first, later):
    """Return a script that takes the steps `first` in the first attempt, and `later` in the others."""
    return f'if [ "$NIGHTCREW_ATTEMPT" = 1 ]; then\n{first}else\n{later}fi'


def run_jobs(repo, jobs, code=0):
    """Give the named jobs to one run. Return each one's task by the job's name, and the run's output."""
    give(repo, *jobs.values())
    output = repo("run", code=code)
    return dict(zip(jobs, repo.tasks().values(), strict=True)), output
