"""nightcrew's objects are its own until they land or are kept, and the checks see an ordinary clone."""

import os

from support.repo import HONEST


def test_a_collection_during_the_second_attempt_harms_nothing(repo):
    first = "echo kept > web/first.txt; echo BUG > web/bug.txt"
    second = f"git -C {repo.root} gc -q --prune=now; rm web/bug.txt"
    repo.agent(f"if test $NIGHTCREW_ATTEMPT = 1; then {first}; else {second}; fi")
    repo.add_tasks("Task")

    repo("run")

    assert repo.file("web/first.txt") == "kept"
    assert "missing" not in repo.git("fsck", "--full")


def test_a_collection_spares_a_file_that_the_repository_happened_to_have(repo):
    repo.write({"../stray.txt": "kept\n"})
    repo.git("hash-object", "-w", "../stray.txt")
    collect = f"git -C {repo.root} gc -q --prune=now"
    repo.configure(web={"test": f"test ! -e first.txt || {collect}"})
    repo.agent("echo kept > web/first.txt")
    repo.add_tasks("Task")

    repo("run")

    assert repo.file("web/first.txt") == "kept"


def test_rejected_work_does_not_enter_the_persons_repository(repo):
    repo.agent("if test $NIGHTCREW_ATTEMPT = 1; then echo BUG; else echo fine; fi > web/new.txt")
    repo.add_tasks("Task")

    repo("run")

    assert repo.file("web/new.txt") == "fine"
    repo.write({"rejected.txt": "BUG\n"})
    rejected = repo.git("hash-object", "rejected.txt")
    assert rejected not in repo.git("cat-file", "--batch-check", "--batch-all-objects")
    assert not list(repo.root.glob(".git/objects/pack/*.keep"))


def test_objects_that_no_task_needs_are_gone_after_a_day(repo):
    repo.add_tasks("Task")
    repo("run")
    objects = list(repo.root.glob(".git/nightcrew/git/objects/??/*"))
    for path in objects:
        os.utime(path, (0, 0))

    repo("run")

    assert objects
    assert not any(path.exists() for path in objects)


def test_the_agent_and_the_gates_see_the_tags_and_the_branch_at_the_base(repo):
    repo.git("tag", "-a", "-m", "Release", "v1.0")
    look = f'{{ git describe --tags --abbrev=0; git diff --name-only origin/main; }} > {repo.out}/"$WHO"'
    repo.configure(web={"test": f"WHO=gate; {look}"})
    repo.agent(f"echo four >> web/app.txt; WHO=agent; {look}")
    repo.add_tasks("Task")

    repo("run")

    assert repo.noted("agent") == ["v1.0", "web/app.txt"]
    assert repo.noted("gate") == ["v1.0", "web/app.txt"]


def test_the_agent_still_has_nowhere_to_push(repo):
    repo.agent(f'{HONEST}; git push origin HEAD:refs/heads/stolen || touch "$OUT/refused"')
    repo.add_tasks("Task")

    repo("run")

    assert (repo.out / "refused").exists()


def test_a_clone_without_blobs_fetches_those_that_it_needs(repo):
    repo.published("config", "uploadpack.allowFilter", "true")
    repo.add_tasks("Task")
    partial = repo.clone("partial", "--filter=blob:none")
    partial.git("checkout", "-q", "-b", "feature")
    repo.commit({"web/later.txt": "pushed since\n"})

    partial("run")

    assert repo.landings == ["web/web-1"]
