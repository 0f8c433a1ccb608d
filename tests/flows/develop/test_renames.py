"""An agent's edit follows a file that a person renamed meanwhile."""

from support.repo import finish, until, wait_for


def test_the_edit_lands_in_the_renamed_file_at_the_first_attempt(repo):
    repo.agent(f"echo four >> web/app.txt; {until('renamed')}")
    repo.add_tasks("Add a line")
    person = repo.clone("person")
    run = repo.start("run")
    wait_for(lambda: repo.runs)
    person.git("pull", "-q")
    person.git("mv", "web/app.txt", "web/main.txt")
    person.git("commit", "-qm", "Rename the app")
    person.git("push", "-q")
    (repo.out / "renamed").touch()

    finish(run)

    assert repo.file("web/main.txt") == "one\ntwo\nthree\nfour"
    assert "web/app.txt" not in repo.files()
    assert repo.task()["attempts"] == 1
