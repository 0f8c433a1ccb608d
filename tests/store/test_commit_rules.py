"""[commits] signs and words commits, for branches that have rules."""

import shutil
import subprocess
import tempfile

import pytest

from support.repo import BUGGY, HONEST, TASK_LIST

KEY = "NIGHTCREW_SIGNING_KEY"
PREFIX = "chore(nightcrew): "


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


@pytest.fixture
def ssh_key(repo):
    need("ssh-keygen")
    key = repo.folder / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    signers = repo.folder / "signers"
    signers.write_text(f"* {key.with_suffix('.pub').read_text()}")
    repo.published("config", "gpg.ssh.allowedSignersFile", str(signers))
    return key


@pytest.fixture
def gpg_key(repo):
    need("gpg")
    # The path of gpg-agent's socket must be short.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        gpg = ["gpg", "--homedir", home, "--batch", "--passphrase", ""]
        subprocess.run([*gpg, "--quick-generate-key", "Bot <bot@example.com>", "ed25519"], check=True)
        repo.env["GNUPGHOME"] = home
        yield subprocess.check_output([*gpg, "--armor", "--export-secret-keys"], text=True)
        subprocess.run(["gpgconf", "--homedir", home, "--kill", "gpg-agent"], check=True)


def of_new_commits(repo, start, placeholder):
    return set(repo.published("log", f"--format={placeholder}", "--all", f"^{start}").splitlines()) - {""}


@pytest.mark.slow
def test_landed_and_kept_work_is_signed_with_the_persons_settings(repo, ssh_key):
    repo.add_tasks("Good", "Bad")
    repo.agent(f'if [ "$NIGHTCREW_TASK" = web-1 ]; then {HONEST}; else {BUGGY}; fi')
    repo.configure(commits={"sign": True, "sign_off": True}, limits={"max_retries": 1})
    settings = {"gpg.format": "ssh", "user.signingKey": str(ssh_key), "user.name": "Ada", "user.email": "a@example.com"}
    for name, value in settings.items():
        repo.git("config", name, value)
    start = repo.tip

    repo("run", code=1)

    assert repo.landings == ["web/web-1"]
    assert repo.published("branch", "--list", "nightcrew/work/*")
    assert of_new_commits(repo, start, "%G? by %an for %ce") == {"G by nightcrew for a@example.com"}
    sign_offs = of_new_commits(repo, start, "%(trailers:key=Signed-off-by,valueonly,separator=%x2C)")
    assert sign_offs == {"nightcrew <nightcrew@noreply.invalid>,Ada <a@example.com>"}


def test_a_key_from_a_secret_signs_and_reaches_no_agent_or_gate(repo, ssh_key):
    key = ssh_key.read_text()
    scratch = repo.folder / "tmp"
    scratch.mkdir()
    look = f"env >> {repo.out}/seen; grep -Rs -h 'PRIVATE KEY' {scratch} >> {repo.out}/seen; true"
    repo.add_tasks("Task")
    repo.agent(f"{look}; {HONEST}")
    repo.configure(commits={"sign": True}, agent={"pass_env": [KEY, "COPY"]}, web={"test": look})
    start = repo.tip

    repo("run", TMPDIR=str(scratch), COPY=key.replace("\n", "\\n"), **{KEY: key.strip().replace("\n", "\r\n")})

    assert of_new_commits(repo, start, "%G?") == {"G"}
    assert "PRIVATE" not in repo.noted("seen")


@pytest.mark.slow
def test_a_gpg_key_from_a_secret_signs_in_its_owners_name(repo, gpg_key):
    start = repo.tip

    repo("task", "create", "Task", "-c", "web", GNUPGHOME="/nowhere", NIGHTCREW_COMMITS_SIGN="true", **{KEY: gpg_key})

    assert of_new_commits(repo, start, "%G? %ce") == {"G bot@example.com"}


@pytest.mark.parametrize("key", ["", "no key", "-----BEGIN PGP PRIVATE KEY BLOCK-----\ncut off"])
def test_a_key_that_does_not_work_stops_the_run_before_any_agent(repo, key):
    repo.add_tasks("Task")
    repo.configure(commits={"sign": True})
    repo.git("config", "gpg.format", "ssh")

    assert KEY in repo("run", code=2, **{KEY: key}).stderr

    assert repo.runs == []


@pytest.mark.slow
def test_the_prefix_starts_every_subject_that_nightcrew_words(repo):
    repo.add_tasks("Good", "Bad")
    repo.agent(f'if [ "$NIGHTCREW_TASK" = web-1 ]; then {HONEST}; else {BUGGY}; fi')
    start = repo.tip

    repo("run", "--max-retries", "1", code=1, NIGHTCREW_COMMITS_STATE_PREFIX=PREFIX)

    assert {subject[: len(PREFIX)] for subject in of_new_commits(repo, start, "%s")} == {PREFIX}
    assert "Conventional Commits" in repo.prompt(1)


def test_rollback_finds_an_upgrade_under_an_earlier_prefix(repo):
    repo.commit({TASK_LIST: [{"title": "Old"}]})
    before = repo.file(TASK_LIST)
    repo("upgrade", NIGHTCREW_COMMITS_STATE_PREFIX=PREFIX)

    repo("rollback", NIGHTCREW_COMMITS_STATE_PREFIX="[bot]")

    assert repo.file(TASK_LIST) == before
    assert "no upgrade or import" in repo("rollback", code=2).stderr


@pytest.mark.parametrize("prefix", ["two\nlines", "[skip ci] ", "fixup! "])
def test_an_unusable_prefix_is_refused(repo, prefix):
    repo.configure(commits={"state_prefix": prefix})
    assert "state_prefix" in repo("status", code=2).stderr


@pytest.mark.parametrize(
    ("words", "key"),
    [
        ("Commits must have verified signatures.", "set sign = true"),
        ("missing Signed-off-by", "set sign_off = true"),
        ("not a Conventional Commit", "set state_prefix"),
    ],
)
def test_a_refusal_names_the_key_that_helps(repo, words, key):
    repo.hook("pre-receive", f"echo '{words}'; exit 1")
    assert key in repo("task", "create", "Task", "-c", "web", code=2).stderr
