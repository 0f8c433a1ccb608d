"""A user's repository with a bare remote and a scripted agent, driven through the installed command."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from textwrap import dedent

import psutil

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT.parent / "shared" / "samples"
NIGHTCREW = str(Path(sys.executable).with_name("nightcrew"))
GIT = shutil.which("git")
CONFIG = "ai_docs/agent/config.toml"

# A component is red while any of its .txt files says BUG.
CHECK = "! grep -rn BUG --include=*.txt ."
HONEST = 'echo "done" > "$DIR/$NIGHTCREW_TASK.txt"'

_AGENT = """\
#!/bin/sh
OUT='{out}'
DIR=$NIGHTCREW_COMPONENT
echo "${{NIGHTCREW_TASK:-plan}}" >> "$OUT/runs"
PROMPT="$OUT/prompt-$(wc -l < "$OUT/runs" | tr -d ' ')"
cat > "$PROMPT"
answer() {{ printf '%s' "$1" > .nightcrew/result.json; }}
echo working
{body}
"""


class Repo:
    def __init__(self, folder, name="project"):
        self.folder, self.root, self.remote = folder, folder / name, folder / "remote.git"
        self.out = folder / "out"
        """For what agents and gates want a test to see."""
        for made in (self.out, folder / "home"):
            made.mkdir(exist_ok=True)
        self.env = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "HOME": str(folder / "home"),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.settings = {}

    def create(self, files, *, remote=True):
        self.root.mkdir()
        self.git("init", "-q", "-b", "main")
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-qm", "Start")
        if remote:
            self.git("init", "-q", "--bare", "-b", "main", str(self.remote))
            self.git("config", "core.logAllRefUpdates", "true", cwd=self.remote)
            self.git("remote", "add", "origin", str(self.remote))
            self.git("push", "-qu", "origin", "main")
        return self

    def clone(self, name, *options):
        other = Repo(self.folder, name)
        other.env, other.settings = dict(self.env), self.settings
        self.git("clone", "-q", *options, self.remote.as_uri(), str(other.root))
        other.write({CONFIG: (self.root / CONFIG).read_bytes()})
        return other

    # Setting the scene

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            text = json.dumps(content, ensure_ascii=False) if isinstance(content, dict | list) else content
            path.write_bytes(text.encode() if isinstance(text, str) else text)

    def commit(self, files, *, push=True):
        self.write(files)
        self.git("add", "-f", "--", *files)
        self.git("commit", "-qm", "A person's commit")
        if push and self.remote.exists():
            self.git("push", "-q", "origin", "HEAD")

    def configure(self, **changes):
        """Merge into the config. A keyword that names a component stands for its table."""
        for key, value in changes.items():
            components = self.settings.get("components", {})
            table = components if key in components else self.settings
            table[key] = {**table.get(key, {}), **value} if isinstance(value, dict) else value
        self.write({CONFIG: toml(self.settings)})

    def agent(self, body):
        """The agent is this shell script. It has $DIR, $PROMPT, $OUT and `answer JSON`."""
        script = self.folder / "agent.sh"
        script.write_text(_AGENT.format(out=self.out, body=dedent(body)), "utf-8")
        script.chmod(0o755)
        return script

    def planner(self, *plans):
        """The agent answers with these plans in turn, and then with the last one. It develops honestly."""
        for number, plan in enumerate(plans, len(self.runs) + 1):
            text = plan if isinstance(plan, str) else json.dumps({"tasks": plan} if isinstance(plan, list) else plan)
            for name in (f"plan-{number}", "plan-last"):
                (self.out / name).write_text(text, "utf-8")
        self.agent(f"""
            [ "$NIGHTCREW_ROLE" = plan ] || {{ {HONEST}; exit; }}
            cp "$OUT/plan-${{PROMPT##*-}}" .nightcrew/plan.json 2>/dev/null || cp "$OUT/plan-last" .nightcrew/plan.json
        """)

    def add_tasks(self, *tasks, component="web"):
        listed = [{"title": task} if isinstance(task, str) else task for task in tasks]
        self.commit({f"ai_docs/agent/{component}/task_list.json": {"version": 1, "tasks": listed}})

    def hook(self, name, body):
        """A hook of the remote."""
        path = self.remote / "hooks" / name
        path.write_text(f"#!/bin/sh\n{dedent(body)}\n")
        path.chmod(0o755)
        return path

    def shim_git(self, body):
        """Put a script in git's place, for nightcrew alone. $GIT is the real one."""
        path = self.folder / "shim/git"
        self.write({str(path): f"#!/bin/sh\nGIT={GIT}\n{body}\n"})
        path.chmod(0o755)
        self.env["PATH"] = f"{path.parent}:{self.env['PATH']}"

    # Acting

    def git(self, *args, cwd=None):
        command = [GIT, "-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "core.quotePath=false"]
        done = subprocess.run([*command, *args], cwd=cwd or self.root, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.rstrip("\n")

    def start(self, *args, program=(NIGHTCREW,), cwd=None, **env):
        return subprocess.Popen(
            [*program, *args],
            cwd=cwd or self.root,
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def __call__(self, *args, code=0, **options):
        return finish(self.start(*args, **options), code)

    # Looking

    def published(self, *args):
        """Git, where the tip is."""
        return self.git(*args, cwd=self.remote if self.remote.exists() else self.root)

    def file(self, path, branch="main"):
        return self.published("show", f"{branch}:{path}")

    def files(self, branch="main"):
        return set(self.published("ls-tree", "-r", "--name-only", branch).splitlines())

    def tasks(self, component="web", branch="main"):
        stored = json.loads(self.file(f"ai_docs/agent/{component}/task_list.json", branch))["tasks"]
        return {task.get("id", f"{component}-{number}"): task for number, task in enumerate(stored, 1)}

    def task(self, task_id="web-1"):
        return {"status": "pending", "attempts": 0} | self.tasks(task_id.rpartition("-")[0])[task_id]

    def agent_state(self, component="web"):
        return json.loads(self.file(f"ai_docs/agent/{component}/agent_state.json"))

    @property
    def tip(self):
        return self.published("rev-parse", "main")

    @property
    def landings(self):
        """The tasks whose code is on main, oldest first."""
        return self.published("log", "--reverse", "--format=%(trailers:key=Task,valueonly)", "main").split()

    @property
    def runs(self):
        """What each agent run was for: a task's id, or "plan"."""
        return (self.out / "runs").read_text().split() if (self.out / "runs").exists() else []

    def prompt(self, number):
        return (self.out / f"prompt-{number}").read_text("utf-8")


class Finished:
    def __init__(self, stdout, stderr):
        self.stdout, self.stderr = stdout.decode(), stderr.decode()
        self.text = self.stdout + self.stderr

    @property
    def json(self):
        return json.loads(self.stdout)


def finish(process, code=0, timeout=120):
    with process:
        try:
            finished = Finished(*process.communicate(timeout=timeout))
        finally:
            process.kill()
    assert process.returncode == code, finished.text
    assert "a bug in nightcrew" not in finished.stderr, finished.stderr
    return finished


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def until(name):
    """For an agent: wait until the test makes this file in $OUT."""
    return f'until test -e "$OUT/{name}"; do sleep 0.05; done'


def meet(count):
    """For an agent: wait until that many have started."""
    return f'until test $(wc -l < "$OUT/runs") -ge {count}; do sleep 0.05; done'


def toml(table, name=""):
    values = (f"{key} = {json.dumps(v, ensure_ascii=False)}\n" for key, v in table.items() if not isinstance(v, dict))
    tables = (toml(value, f"{name}.{key}".lstrip(".")) for key, value in table.items() if isinstance(value, dict))
    return (f"[{name}]\n" if name else "") + "".join(values) + "".join(tables)


def monorepo(folder, *, remote=True):
    """`web` depends on the shared `common`, and `backend` stands alone."""
    repo = Repo(folder)
    repo.settings = {
        "agent": {"cli": "command", "command": [str(repo.agent(HONEST))]},
        "components": {
            "web": {"path": "web", "depends_on": ["common"], "test": CHECK},
            "backend": {"path": "backend", "test": CHECK},
            "common": {"path": "common", "shared": True, "test": CHECK},
        },
    }
    files = {f"{name}/app.txt": "one\ntwo\nthree\n" for name in repo.settings["components"]}
    return repo.create({**files, CONFIG: toml(repo.settings), ".gitignore": "*.ignored\n"}, remote=remote)


def survivors(repo):
    """Those of the processes listed in $OUT/pids that still run."""
    alive = []
    for pid in map(int, (repo.out / "pids").read_text().split()):
        with suppress(psutil.NoSuchProcess):
            alive += [pid] * (psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    return alive
