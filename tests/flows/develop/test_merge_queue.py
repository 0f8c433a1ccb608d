"""The merge queue: its rules, and a run that goes by them."""

from hypothesis import given, settings
from hypothesis import strategies as st

from nightcrew.model.merge_queue import MergeQueue
from support.repo import HONEST, meet

TASKS = 6
task_sets = st.frozensets(st.integers(0, TASKS - 1), min_size=1, max_size=2)


@settings(max_examples=300)
@given(
    components=st.lists(st.frozensets(st.sampled_from("abc"), min_size=1), min_size=TASKS, max_size=TASKS),
    clashes=st.lists(task_sets, max_size=4),
    chance=st.randoms(use_true_random=False),
)
def test_in_any_order_of_events_the_outcome_is_that_of_one_task_after_another(components, clashes, chance):
    """A task's gates see the tasks that share a component with it, and fail if they complete a clash."""

    def seen(task, code):
        return {other for other in code if components[other] & components[task]}

    def passes(task, code):
        return not any(task in clash and clash - {task} <= seen(task, code) for clash in clashes)

    queue, landed, places, verdicts, todo, gate_runs = MergeQueue(), [], {}, {}, list(range(TASKS)), 0
    while todo:
        assert any(task not in places or places[task][0].is_void or not places[task][0].ahead for task in todo)
        if (task := chance.choice([t for t in todo if can_move(t, places, verdicts)])) not in places:
            beneath = queue.stack(lambda other, task=task: bool(components[other] & components[task]))
            places[task] = queue.join(task, beneath), {*landed, *(each.content for each in beneath)}
            gate_runs += 1
            continue
        candidate, judged_on = places[task]
        if candidate.is_void:
            queue.withdraw(places.pop(task)[0])
            verdicts.pop(task, None)
        elif task not in verdicts:
            verdicts[task] = passes(task, judged_on)
            if not verdicts[task]:
                queue.withdraw(candidate)
        elif verdicts[task]:
            assert seen(task, judged_on) == seen(task, landed), "it lands on something else than it was judged on"
            queue.land(candidate)
            landed.append(todo.pop(todo.index(task)))
        else:
            assert not passes(task, landed), "it is blamed for work that never landed"
            todo.remove(task)
    assert gate_runs == TASKS or len(landed) < TASKS, "work was judged again though nothing failed"


def can_move(task, places, verdicts):
    return task not in verdicts or places[task][0].is_void or not places[task][0].ahead


def gate(repo, body=""):
    """It notes the tasks that it sees, which are also $SEEN."""
    seen = 'SEEN=$(echo $(ls web-*.txt 2> /dev/null | cut -d. -f1)); test -n "$SEEN" || exit 0'
    repo.configure(web={"test": f'OUT={repo.out}; {seen}; echo "$SEEN" >> $OUT/gates; {body}\n! grep BUG *.txt'})
    return lambda: (repo.out / "gates").read_text().splitlines()


def in_turn(body=HONEST):
    """Agent N ends once N - 1 gates have started."""
    started = "$(cat $OUT/gates 2> /dev/null | wc -l)"
    return f"{meet(3)}; until test {started} -ge $((${{NIGHTCREW_TASK#web-}} - 1)); do sleep 0.02; done\n{body}"


ALL_THREE = "until test $(wc -l < $OUT/gates) -ge 3; do sleep 0.02; done"


def test_work_is_judged_at_once_on_what_is_ahead_and_only_once(repo):
    gates = gate(repo, ALL_THREE)
    repo.agent(in_turn())
    repo.add_tasks("One", "Two", "Three")

    repo("run", "--jobs=3")

    assert gates() == ["web-1", "web-1 web-2", "web-1 web-2 web-3"]
    assert repo.landings == ["web/web-1", "web/web-2", "web/web-3"]
    for task in repo.tasks().values():
        assert not repo.git("diff", task["evidence"]["checked_commit"], task["evidence"]["commit"], "--", "web")


def test_those_behind_a_failure_are_judged_again_without_it_and_at_no_cost(repo):
    gates = gate(repo, ALL_THREE)
    repo.agent(in_turn(f"{HONEST}; test $NIGHTCREW_TASK != web-2 || echo BUG > web/web-2.txt"))
    repo.configure(limits={"max_retries": 1})
    repo.add_tasks("One", "Broken", "Three")

    repo("run", "--jobs=3", code=1)

    assert (repo.landings, len(repo.runs)) == (["web/web-1", "web/web-3"], 3)
    assert "web-1 web-3" in gates()
    kept = repo.task("web-2")["kept_branch"]
    assert repo.published("log", "--format=%s", f"main..{kept}") == "Broken [skip ci]"


def test_a_conflict_with_work_that_never_lands_costs_nothing(repo):
    gate(repo, "test $SEEN != web-1 || { until test -e $OUT/second; do sleep 0.02; done; sleep 0.5; exit 1; }")
    wait = "test $NIGHTCREW_TASK = web-1 || { until test -e $OUT/gates; do sleep 0.02; done; touch $OUT/second; }"
    repo.agent(f"{wait}\n{HONEST}; echo $NIGHTCREW_TASK > web/app.txt")
    repo.configure(limits={"max_retries": 1})
    repo.add_tasks("Broken", "Sound")

    repo("run", "--jobs=2", code=1)

    assert (repo.landings, repo.file("web/app.txt")) == (["web/web-2"], "web-2")


def test_a_setup_that_work_ahead_has_broken_does_not_stop_the_run(repo):
    both = f"until test -e {repo.out}/both; do sleep 0.02; done; sleep 0.5"
    note = f"touch {repo.out}/first; test ! -e web-2.txt || touch {repo.out}/both"
    repo.configure(web={"setup": f"test -e web-1.txt || exit 0; {note}; test -e web-2.txt || {{ {both}; }}; exit 1"})
    repo.agent(f"test $NIGHTCREW_TASK = web-1 || until test -e $OUT/first; do sleep 0.02; done\n{HONEST}")
    repo.configure(limits={"max_retries": 1})
    repo.add_tasks("Broken", "Sound")

    repo("run", "--jobs=2", code=1)

    assert repo.landings == ["web/web-2"]


def test_an_unrelated_component_does_not_wait(repo):
    gates = gate(repo, f"until git -C {repo.remote} cat-file -e main:backend/backend-1.txt; do sleep 0.05; done")
    repo.agent(f"test $DIR = web || until test -e $OUT/gates; do sleep 0.02; done\n{HONEST}")
    repo.add_tasks("Slow")
    repo.add_tasks("Quick", component="backend")

    repo("run", "--jobs=2")

    assert (repo.landings, gates()) == (["backend/backend-1", "web/web-1"], ["web-1"])


def test_a_second_opinion_ends_with_the_stack_that_it_was_given_on(repo):
    gate(repo, 'test "$SEEN" != web-1 || { until test -e $OUT/reviewed; do sleep 0.02; done; sleep 0.5; exit 1; }')
    met = "$(test -e web/web-1.txt && echo true || echo false)"
    review = f"""echo '{{"criteria": [{{"number": 1, "reason": "So", "met": '{met}'}}]}}' > .nightcrew/review.json"""
    wait = "test $NIGHTCREW_TASK = web-1 || until test -e $OUT/gates; do sleep 0.02; done"
    repo.agent(f"test $NIGHTCREW_ROLE = develop || {{ {review}; touch $OUT/reviewed; exit; }}\n{wait}\n{HONEST}")
    repo.configure(review={}, limits={"max_retries": 1})
    repo.add_tasks("Broken", "Whole only with the first")

    repo("run", "--jobs=2", code=1)

    assert [task["status"] for task in repo.tasks().values()] == ["failed", "needs_review"]
