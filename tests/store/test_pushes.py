"""A push names the tip that it expects, and a refusal is put down to its real cause."""

import math

import pytest

from nightcrew.config.settings import CommitSettings
from nightcrew.model.secrets import Secrets
from nightcrew.model.task import TaskRef
from nightcrew.store.kept_work import BaseRemoved, KeptWork
from nightcrew.store.store import Store
from nightcrew.store.upstream import LocalUpstream, RemoteUpstream
from nightcrew.system.git.remote import ContentRefused, Refused, Remote
from nightcrew.system.git.repository import Repository
from support.repo import STATE_BRANCH

REF = TaskRef("web", "web-1")
NOTES = "ai_docs/agent/web/progress.md"
GREPS_CONTENT = "while read old new ref; do ! git grep -q FORBIDDEN $new 2> /dev/null || { echo no; exit 1; }; done"
# Like many real hooks, these two see nothing on a new branch.
GREPS_DIFF = "while read old new ref; do ! git diff $old $new 2> /dev/null | grep -q FORBIDDEN || exit 1; done"
WANTS_A_TYPE = """
    while read old new ref; do
        if git log --format=%s $old..$new 2> /dev/null | grep -qv '^[a-z]*: '; then echo no; exit 1; fi
    done
"""
either_layout = pytest.mark.parametrize("state_branch", ["main", STATE_BRANCH])


def open_store(repo, state_branch="main", **commits):
    repository = Repository.around(repo.root, repo.env).with_own_dir()
    remote = Remote.of(repository, "")
    return Store(
        repository,
        RemoteUpstream(remote) if remote else LocalUpstream(repository, "main", state_branch),
        branch="main",
        state_branch=state_branch,
        author="bot <bot@example.com>",
        commits=CommitSettings(**commits),
        operator="bot",
        secrets=Secrets(),
        warn=print,
    )


def land(store, content=b"fine", meanwhile=()):
    """Land a file. Each of `meanwhile` is called before one push."""
    actions = list(meanwhile)

    def change(transaction):
        transaction.landing = store.commit(transaction.tip.code, {"web/new.txt": content}, "Add it\n\nTask: web/web-1")
        transaction.files[NOTES] = content.lower()

    def before_push(_):
        if actions:
            actions.pop()()

    store.transact("complete", change, before_push=before_push)


def keep(store, content=b"fine", base=None):
    commit = store.commit(base or store.latest_tip().code, {"web/new.txt": content}, "Add it\n\nKept-For: web/web-1")
    return KeptWork(store).keep(REF, commit, push=True)


def branches(repo):
    return repo.published("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()


@either_layout
def test_a_rewind_before_the_push_is_not_undone(repo, state_branch):
    repo.commit({"leak.txt": "oops"})

    land(open_store(repo, state_branch), meanwhile=[lambda: repo.published("update-ref", "refs/heads/main", "main^")])

    assert "web/new.txt" in repo.files()
    assert "leak.txt" not in repo.files()


def test_a_local_rewind_is_not_undone(local_repo):
    local_repo.commit({"leak.txt": "oops"})

    land(open_store(local_repo), meanwhile=[lambda: local_repo.git("reset", "-q", "--hard", "HEAD^")])

    assert "web/new.txt" in local_repo.files()
    assert "leak.txt" not in local_repo.files()


@either_layout
def test_a_deleted_branch_is_not_made_again(repo, state_branch):
    store = open_store(repo, state_branch)
    land(store)

    with pytest.raises(Exception, match=r"has no branch|was deleted"):
        land(store, b"more", [lambda: repo.published("update-ref", "-d", f"refs/heads/{state_branch}")])

    assert state_branch not in branches(repo)


def test_a_busy_code_branch_is_not_taken_for_an_outage(repo):
    other = repo.clone("other")
    pushes = [lambda number=number: other.commit({"theirs.txt": str(number)}) for number in range(4)]

    land(open_store(repo, STATE_BRANCH), meanwhile=pushes)

    assert "web/new.txt" in repo.files()


def test_kept_work_does_not_bring_a_removed_commit_back(repo):
    repo.commit({"leak.txt": "oops"})
    leaked = repo.tip
    repo.published("update-ref", "refs/heads/main", "main^")

    kept = keep(open_store(repo), base=leaked)

    assert isinstance(kept.refusal, BaseRemoved)
    assert branches(repo) == ["main"]


def test_a_kept_branch_that_a_person_has_just_pushed_to_is_not_deleted(repo):
    store = open_store(repo)
    name = keep(store).name
    theirs = repo.published("commit-tree", "-p", name, "-m", "More", "main^{tree}")
    push = f'"$GIT" -C {repo.remote} update-ref refs/heads/{name} {theirs}'
    repo.shim_git(f'case " $* " in *" push "*) {push} ;; esac; exec "$GIT" "$@"')

    KeptWork(open_store(repo)).delete([name])

    assert repo.published("rev-parse", name) == theirs


@either_layout
def test_a_refusal_for_content_is_told_whatever_its_words(repo, state_branch):
    repo.hook("pre-receive", GREPS_CONTENT.replace("echo no", "echo failed to update a protected branch"))

    with pytest.raises(ContentRefused, match="failed to update a protected branch"):
        land(open_store(repo, state_branch), b"FORBIDDEN")

    assert branches(repo) == ["main"]


def test_a_hook_that_greps_the_diff_is_told_beside_a_state_branch(repo):
    repo.hook("pre-receive", GREPS_DIFF)
    with pytest.raises(ContentRefused):
        land(open_store(repo, STATE_BRANCH), b"FORBIDDEN")


def test_a_hook_that_guards_the_content_of_one_branch_is_told_by_the_file_it_names(repo):
    repo.hook("pre-receive", "if grep -q refs/heads/main; then echo web/new.txt:1: not allowed; exit 1; fi")
    with pytest.raises(ContentRefused):
        land(open_store(repo, STATE_BRANCH))


@either_layout
def test_a_branch_that_was_protected_since_the_claim_is_not_blamed_on_the_work(repo, state_branch):
    store = open_store(repo, state_branch)
    land(store)
    repo.hook("pre-receive", "! grep -q refs/heads/main")

    with pytest.raises(Refused, match="pull_request") as raised:
        land(store, b"more")

    assert not isinstance(raised.value, ContentRefused)


@either_layout
def test_a_rule_on_subjects_names_state_prefix(repo, state_branch):
    repo.hook("pre-receive", WANTS_A_TYPE)
    with pytest.raises(Refused, match="set state_prefix"):
        land(open_store(repo, state_branch))


def test_with_a_prefix_set_a_refused_subject_is_the_agents_to_mend(repo):
    repo.hook("pre-receive", WANTS_A_TYPE)
    with pytest.raises(ContentRefused):
        land(open_store(repo, state_prefix="chore: "))


def test_a_pack_that_is_too_large_is_refused_for_its_content(repo):
    repo.published("config", "receive.maxInputSize", "2000")
    with pytest.raises(ContentRefused):
        land(open_store(repo), repr([hash(str(number)) for number in range(2000)]).encode())


def test_kept_work_reports_a_refusal_for_content(repo):
    repo.hook("pre-receive", GREPS_CONTENT)

    kept = keep(open_store(repo), b"FORBIDDEN")

    assert isinstance(kept.refusal, ContentRefused)
    assert repo.git("show", f"{kept.name}:web/new.txt") == "FORBIDDEN"


def test_kept_work_reports_a_refused_branch(repo):
    repo.hook("pre-receive", "exit 1")
    assert type(keep(open_store(repo)).refusal) is Refused


@pytest.mark.parametrize("blocking", ["nightcrew", "nightcrew/work/web"])
@pytest.mark.parametrize("where", ["git", "published"])
def test_work_is_kept_under_another_name_where_a_branch_is_in_the_way(repo, blocking, where):
    getattr(repo, where)("branch", blocking)
    store = open_store(repo)
    kept_work = KeptWork(store)

    name = keep(store).name

    assert name.startswith("nightcrew-work/web/web-1/")
    assert name in branches(repo)
    assert kept_work.blocking_branches() == [blocking]
    assert kept_work.on_branch(name)
    assert kept_work.untouched() == {name}


def test_a_stale_tracking_ref_is_not_in_the_way(repo):
    name = keep(open_store(repo.clone("other"))).name
    repo.git("update-ref", "refs/remotes/origin/nightcrew", "HEAD")

    assert KeptWork(open_store(repo)).on_branch(name)


@pytest.mark.parametrize("fixture", ["repo", "local_repo"])
def test_a_state_branch_that_cannot_exist_stops_the_run_before_any_agent(request, fixture):
    repo = request.getfixturevalue(fixture)
    repo.add_tasks("Task")
    repo.configure(state_branch=STATE_BRANCH)
    repo.published("branch", "nightcrew")

    assert "cannot exist beside the branch nightcrew" in repo("run", code=2).stderr

    assert repo.runs == []


def test_the_fetch_that_opened_the_project_stands_for_one_fetch_only(repo):
    repo.add_tasks("First")
    before = repo.tip
    repo.clone("person").commit({"later.txt": "later"})
    remote = Remote.of(Repository.around(repo.root, repo.env), "")
    # A time that lies ahead stays fresh, however slow the machine is.
    upstream = RemoteUpstream(remote, {"main": math.inf})

    assert upstream.latest("main") == before
    assert upstream.latest("main") == repo.tip != before
    repo.clone("other").commit({"latest.txt": "latest"})
    assert RemoteUpstream(remote, {"main": -math.inf}).latest("main") == repo.tip
