"""Logs stay within bounds, each by itself and all together."""

import os

import pytest

from nightcrew.flows.runtime.old_logs import remove_old_logs
from nightcrew.system.process.capped_log import LARGEST_LOG, CappedLog
from support.repo import HONEST


def logs_of_run(logs, name, size=10):
    (logs / name).mkdir()
    (logs / name / "agent.log").write_bytes(b"x" * size)
    return logs / name


def test_a_log_keeps_its_start_and_its_end_and_is_never_too_large(tmp_path):
    path = tmp_path / "log"
    lines = [b"line %d\n" % number for number in range(2000)]
    with CappedLog(path, limit=1000) as log:
        for line in lines:
            log.write(line)
            assert path.stat().st_size <= 1000

    assert path.read_bytes().startswith(b"".join(lines[:20]))
    assert path.read_bytes().endswith(b"".join(lines[-50:]))
    assert path.read_bytes().count(b"are cut here") == 1


@pytest.mark.slow
def test_the_work_of_an_agent_that_floods_its_log_lands(repo):
    repo.agent(f"yes $(printf %05000d 0) | head -c 70000000; echo the end; {HONEST}")
    repo.add_tasks("Add")

    repo("run")

    [log] = repo.folder.rglob("*-agent.log")
    assert log.stat().st_size <= LARGEST_LOG
    assert log.read_bytes().endswith(b"the end\n")


def test_old_logs_go(tmp_path):
    old = logs_of_run(tmp_path, "1-ended")
    new = logs_of_run(tmp_path, "2-ended")
    os.utime(old / "agent.log", (0, 0))

    remove_old_logs(tmp_path)

    assert list(tmp_path.iterdir()) == [new]


def test_logs_beyond_the_total_go_unless_their_run_is_alive(tmp_path):
    alive = logs_of_run(tmp_path, f"1-{os.getpid()}")
    logs_of_run(tmp_path, "2-ended")
    last = logs_of_run(tmp_path, "3-ended")

    remove_old_logs(tmp_path, kept_bytes=15)

    assert sorted(tmp_path.iterdir()) == [alive, last]
