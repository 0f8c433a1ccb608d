"""JavaScript and TypeScript: package.json."""

import json
import re
from typing import Any

from nightcrew.config.ecosystems.package import Folder, Package, table, tables

MANIFEST = "package.json"
_INSTALLS = {
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile"),
    "bun.lock": ("bun", "bun install --frozen-lockfile"),
    "package-lock.json": ("npm", "npm ci"),
}
_NODE_REPORT = (
    "--test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit --test-reporter-destination={report}"
)
_REPORT_FLAGS = {
    r"\bvitest\b": "--reporter=default --reporter=junit --outputFile.junit={report}",
    r"\bjest\b|react-scripts test": "--json --outputFile={report}",
    r"\b(node|tsx) (?!.*--test-reporter).*--test( +-\S+)*$": _NODE_REPORT,
}


def read(folder: Folder) -> Package:
    manifest = folder.load(MANIFEST, json.loads)
    scripts = table(manifest, "scripts")
    dependencies = {name: str(spec) for name, spec in tables(manifest, "dependencies", "devDependencies").items()}
    workspace = next((each for each in folder.upwards() if _is_workspace(each)), None)
    installs = (how for lock, how in _INSTALLS.items() if folder.has(lock) or (workspace or folder).has(lock))
    tool, setup = next(installs, ("npm", "npm install --no-package-lock" if dependencies else ""))
    # `npm init` writes a test script that only fails.
    tested = "test" in scripts and "no test specified" not in str(scripts["test"])
    linked = (spec.partition(":")[2] for spec in dependencies.values() if spec.startswith(("file:", "link:")))
    return Package(
        name=str(manifest.get("name", "")),
        setup=setup,
        lint=f"{tool} run lint" if "lint" in scripts else "",
        test=_test(tool, scripts) if tested else "",
        uses_paths=[folder.to(path).path for path in linked],
        uses_names=list(dependencies) if workspace else [],
        is_container=workspace == folder or not tested,
    )


def _test(tool: str, scripts: dict[str, Any]) -> str:
    command, script = "bun run test" if tool == "bun" else f"{tool} test", str(scripts["test"]).strip()
    # Arguments go to the script's last command.
    last = re.split(r"&&|[;|]", script)[-1].strip()
    if flags := next((flags for runner, flags in _REPORT_FLAGS.items() if re.search(runner, last)), ""):
        return f"{command} {'-- ' * (tool == 'npm')}{flags}"
    # Node takes whatever follows a path for another path, so there the script itself gets the flags.
    if re.fullmatch(r"node (?!.*--test-reporter)[^&;|]*--test [^&;|]+", script) and "pretest" not in scripts:
        return script.replace("--test ", f"--test {_NODE_REPORT} ", 1)
    return command


def _is_workspace(folder: Folder) -> bool:
    return "workspaces" in folder.load(MANIFEST, json.loads) or folder.has("pnpm-workspace.yaml")
