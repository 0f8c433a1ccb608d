import pytest

from nightcrew.config.components import load_components
from nightcrew.config.load import load_settings
from nightcrew.config.near_misses import near_misses
from nightcrew.errors import NeedsPerson
from nightcrew.judge.protection import Protection
from nightcrew.model.component import Components
from nightcrew.system.git.repository import Repository
from support.repo import CONFIG, STATE_BRANCH, monorepo, toml

PROMPT = "ai_docs/agent/prompts/development_prompt.md"


def settings_of(root, values):
    (root / CONFIG).parent.mkdir(parents=True, exist_ok=True)
    (root / CONFIG).write_text(toml(values))
    return load_settings(root, {}, {})


def protection(root, *patterns):
    return Protection(root, Components([]), settings_of(root, {"protect": list(patterns)}).protect)


@pytest.mark.parametrize(
    "typed",
    [
        "./web/billing.py",
        "web\\billing.py",
        ".\\web\\*.py",
        "web//billing.py",
        "//web/billing.py",
        "web/billing.py/",
        " web/billing.py ",
        "web/./billing.py",
        "api/../web/billing.py",
        "./web",
        "web\\",
        "./web//",
        "./",
    ],
)
def test_a_pattern_as_people_type_it_protects(tmp_path, typed):
    assert "web/billing.py" in protection(tmp_path, typed)


def test_a_leading_dot_means_the_root_alone(tmp_path):
    protected = protection(tmp_path, "./notes.md")
    assert "notes.md" in protected
    assert "web/notes.md" not in protected


@pytest.mark.parametrize("typed", ["!./AGENTS.md", " ! AGENTS.md", "!.\\AGENTS.md"])
def test_a_negation_as_people_type_it_lifts_a_default(tmp_path, typed):
    assert "AGENTS.md" not in protection(tmp_path, typed)


@pytest.mark.parametrize("typed", ["app/[id]/page.tsx", "app/\\[id\\]/page.tsx", "app\\[id]\\page.tsx"])
def test_brackets_may_be_part_of_a_name(tmp_path, typed):
    assert "app/[id]/page.tsx" in protection(tmp_path, typed)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("../web", "lead out"),
        ("{root}/web/billing.py", "absolute path"),
        ("/Users/ada/shop/web", "absolute path"),
        ("C:\\shop\\web", "one machine"),
        ("~/shop/web", "one machine"),
        ("web\billing.py", "backslash"),
        ("*.{pem,crt}", "one pattern"),
        ("web/, api/", "one pattern"),
    ],
)
@pytest.mark.parametrize("key", ["protect", "test_files"])
def test_a_pattern_that_could_never_match_is_refused_with_the_cause(tmp_path, key, typed, cause):
    values = {key: [typed.replace("{root}", str(tmp_path))]}
    with pytest.raises(NeedsPerson, match=f"{key}.*{cause}"):
        settings_of(tmp_path, values if key == "protect" else {"components": {"web": values}})


def test_a_components_paths_may_be_written_from_the_root_or_with_backslashes(tmp_path):
    repo = monorepo(tmp_path, remote=False)
    repo.configure(
        web={
            "path": " .\\web\\ ",
            "depends_on": ["./Common/"],
            "test_files": ["./web/fixtures/", ".\\golden"],
            "copy_files": ["web\\.env.test"],
            "coverage": " web\\out\\lcov.info",
        }
    )
    web = load_components(Repository.around(repo.root, repo.env), load_settings(repo.root, {}, {}))["web"]
    assert web.path == "web"
    assert web.depends_on == ("common",)
    assert web.test_files == ("/fixtures/", "/golden")
    assert web.copy_files == (".env.test",)
    assert web.coverage == "out/lcov.info"


def found_for(wanted, path):
    def list_folder(folder):
        name, slash, _ = path.removeprefix(folder).partition("/")
        return [name + slash] if path.startswith(folder) else []

    return near_misses(wanted, list_folder)


@pytest.mark.parametrize(
    ("wanted", "path"),
    [
        (CONFIG, "ai_docs/agent/Config.toml"),
        (CONFIG, "ai_docs/agent/config.toml.txt"),
        (CONFIG, "ai_docs/agent/confg.toml"),
        (CONFIG, "ai_docs/agent/config.yaml"),
        (CONFIG, "AI-docs/agents/config.toml"),
        (CONFIG, "ai_docs/config.toml"),
        (CONFIG, "nightcrew.toml"),
        (PROMPT, "ai_docs/agent/development_prompt.md"),
        (PROMPT, "ai_docs/agent/prompt/Development-Prompt.MD"),
    ],
)
def test_a_slip_in_a_files_name_or_place_is_noticed(wanted, path):
    assert found_for(wanted, path) == {path}


@pytest.mark.parametrize(
    ("wanted", "path"),
    [
        (CONFIG, "ai_docs/agent/config.toml.bak"),
        (CONFIG, "ai_docs/agent/config.example.toml"),
        (CONFIG, "ai_docs/agent/config/task_list.json"),
        (CONFIG, "config.toml"),
        (PROMPT, "ai_docs/agent/prompts/old_development_prompt.md"),
        (PROMPT, "ai_docs/agent/prompts/planning_prompt.md"),
    ],
)
def test_a_file_that_is_set_aside_or_is_another_is_no_slip(wanted, path):
    assert found_for(wanted, path) == set()


def test_a_misnamed_config_at_the_tip_is_refused_until_it_is_renamed(tmp_path):
    repo = monorepo(tmp_path)
    other = repo.clone("colleague")
    other.git("mv", CONFIG, "ai_docs/agent/Config.toml")
    other.commit({"note.txt": "renamed"})
    assert "ai_docs/agent/Config.toml" in repo("run", code=2).stderr
    repo.git("pull", "-q")
    other.git("mv", "ai_docs/agent/Config.toml", CONFIG)
    other.commit({"note.txt": "renamed back"})
    repo("run")


def test_a_misnamed_prompt_is_refused_before_an_agent_starts(tmp_path):
    repo = monorepo(tmp_path)
    repo.write({"ai_docs/agent/prompts/Development_Prompt.md": "Use tabs."})
    assert "Development_Prompt.md" in repo("run", code=2).stderr


@pytest.mark.parametrize("command", ["run", "status"])
@pytest.mark.parametrize("typed", ["mian", "MAIN", "origin/main"])
def test_a_misspelt_branch_is_refused_with_the_right_name(tmp_path, command, typed):
    repo = monorepo(tmp_path)
    repo.configure(branch=typed)
    assert "Did you mean main?" in repo(command, code=2).stderr


def test_a_read_command_warns_of_a_branch_that_is_like_no_other(tmp_path):
    repo = monorepo(tmp_path)
    repo.configure(branch="trunk")
    assert "no branch trunk" in repo("status").stderr


def test_a_misspelt_state_branch_does_not_fork_the_state(tmp_path):
    repo = monorepo(tmp_path)
    repo.configure(state_branch=STATE_BRANCH)
    repo("task", "create", "One", "-c", "web")
    repo.configure(state_branch="nightcrew/stat")
    runner = repo.clone("runner", "--single-branch")
    assert f"Did you mean {STATE_BRANCH}?" in runner("task", "create", "Two", "-c", "web", code=2).stderr
    assert f"Did you mean {STATE_BRANCH}?" in repo("status", code=2).stderr


def test_a_new_state_branch_may_be_named_like_a_branch_of_code(tmp_path):
    repo = monorepo(tmp_path)
    repo.git("push", "-q", "origin", "main:stage")
    repo.configure(state_branch="state")
    repo("task", "create", "One", "-c", "web")
    assert len(repo.tasks(branch="state")) == 1
