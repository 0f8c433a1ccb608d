"""Workers of one run judge their work on top of each other's, and land it in turn."""

import pytest

from support.repo import HONEST, meet

pytestmark = pytest.mark.slow


def add_gate(repo, body=""):
    """Give `web` a gate that has the tasks which it sees as $SEEN, notes them, and then runs `body`."""
    seen = 'SEEN=$(echo $(ls web-*.txt 2> /dev/null | cut -d. -f1)); test -n "$SEEN" || exit 0'
    repo.configure(web={"test": f'OUT={repo.out}; {seen}; echo "$SEEN" >> $OUT/gates; {body}\n! grep BUG *.txt'})


def seen_by_gates(repo):
    return (repo.out / "gates").read_text().splitlines()


def in_turn(body=HONEST):
    """Return a script by which agent N ends once N - 1 gates have started."""
    started = "$(cat $OUT/gates 2> /dev/null | wc -l)"
    return f"{meet(3)}; until test {started} -ge $((${{NIGHTCREW_TASK#web-}} - 1)); do sleep 0.02; done\n{body}"


WAIT_FOR_THREE_GATES = "until test $(wc -l < $OUT/gates) -ge 3; do sleep 0.02; done"


def test_work_is_judged_at_once_on_what_is_ahead_and_only_once(repo):
    add_gate(repo, WAIT_FOR_THREE_GATES)
    repo.agent(in_turn())
    repo.add_tasks("One", "Two", "Three")

    repo("run", "--jobs=3")

    assert seen_by_gates(repo) == ["web-1", "web-1 web-2", "web-1 web-2 web-3"]
    assert repo.landings == ["web/web-1", "web/web-2", "web/web-3"]
    for task in repo.tasks().values():
        assert not repo.git("diff", task["evidence"]["checked_commit"], task["evidence"]["commit"], "--", "web")


def test_those_behind_a_failure_are_judged_again_without_it_and_at_no_cost(repo):
    add_gate(repo, WAIT_FOR_THREE_GATES)
    repo.agent(in_turn(f"{HONEST}; test $NIGHTCREW_TASK != web-2 || echo BUG > web/web-2.txt"))
    repo.configure(limits={"max_retries": 1})
    repo.add_tasks("One", "Broken", "Three")

    repo("run", "--jobs=3", code=1)

    assert repo.landings == ["web/web-1", "web/web-3"]
    assert len(repo.runs) == 3
    assert "web-1 web-3" in seen_by_gates(repo)
    kept = repo.task("web-2")["kept_branch"]
    assert repo.published("log", "--format=%s", f"main..{kept}") == "Broken [skip ci]"


def test_a_conflict_with_work_that_never_lands_costs_nothing(repo):
    # The gate of web-1 fails only after web-2 has written the same line.
    add_gate(repo, "test $SEEN != web-1 || { until test -e $OUT/second; do sleep 0.02; done; sleep 0.5; exit 1; }")
    wait = "test $NIGHTCREW_TASK = web-1 || { until test -e $OUT/gates; do sleep 0.02; done; touch $OUT/second; }"
    repo.agent(f"{wait}\n{HONEST}; echo $NIGHTCREW_TASK > web/app.txt")
    repo.configure(limits={"max_retries": 1})
    repo.add_tasks("Broken", "Sound")

    repo("run", "--jobs=2", code=1)

    assert repo.landings == ["web/web-2"]
    assert repo.file("web/app.txt") == "web-2"


def test_a_setup_that_work_ahead_has_broken_does_not_stop_the_run(repo):
    # The setup fails wherever web-1 is. On web-1 alone, it first waits until it has failed with web-2 on top.
    both = f"until test -e {repo.out}/both; do sleep 0.02; done; sleep 0.5"
    note = f"touch {repo.out}/first; test ! -e web-2.txt || touch {repo.out}/both"
    repo.configure(web={"setup": f"test -e web-1.txt || exit 0; {note}; test -e web-2.txt || {{ {both}; }}; exit 1"})
    repo.agent(f"test $NIGHTCREW_TASK = web-1 || until test -e $OUT/first; do sleep 0.02; done\n{HONEST}")
    repo.configure(limits={"max_retries": 1})
    repo.add_tasks("Broken", "Sound")

    repo("run", "--jobs=2", code=1)

    assert repo.landings == ["web/web-2"]


def test_an_unrelated_component_does_not_wait(repo):
    add_gate(repo, f"until git -C {repo.remote} cat-file -e main:backend/backend-1.txt; do sleep 0.05; done")
    repo.agent(f"test $DIR = web || until test -e $OUT/gates; do sleep 0.02; done\n{HONEST}")
    repo.add_tasks("Slow")
    repo.add_tasks("Quick", component="backend")

    repo("run", "--jobs=2")

    assert repo.landings == ["backend/backend-1", "web/web-1"]
    assert seen_by_gates(repo) == ["web-1"]


def test_a_review_ends_with_the_stack_that_it_was_given_on(repo):
    # The reviewer agrees only if web-1 is there, and the gate of web-1 fails once it has agreed.
    add_gate(repo, 'test "$SEEN" != web-1 || { until test -e $OUT/reviewed; do sleep 0.02; done; sleep 0.5; exit 1; }')
    met = "$(test -e web/web-1.txt && echo true || echo false)"
    review = f"""echo '{{"criteria": [{{"number": 1, "reason": "So", "met": '{met}'}}]}}' > .nightcrew/review.json"""
    wait = "test $NIGHTCREW_TASK = web-1 || until test -e $OUT/gates; do sleep 0.02; done"
    repo.agent(f"test $NIGHTCREW_ROLE = develop || {{ {review}; touch $OUT/reviewed; exit; }}\n{wait}\n{HONEST}")
    repo.configure(review={}, limits={"max_retries": 1})
    repo.add_tasks("Broken", "Whole only with the first")

    repo("run", "--jobs=2", code=1)

    assert repo.statuses() == ["failed", "needs_review"]
