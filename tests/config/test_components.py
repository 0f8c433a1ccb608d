"""Components, found by their manifests."""

import pytest

from nightcrew.flows.project import Access, open_project
from support.repo import CONFIG, Repo

FLUTTER = "dependencies:\n  flutter:\n    sdk: flutter\n"


@pytest.fixture
def found(tmp_path):
    def found(files):
        repo = Repo(tmp_path).create(files, remote=False)
        project = open_project(repo.env | {"PROJECT_ROOT": str(repo.root)}, Access(), {}, pytest.fail)
        return {component.name: component for component in project.components}

    return found


def dart(folder, rest=""):
    return {f"{folder}/pubspec.yaml": f"name: {folder.rpartition('/')[2]}\n{rest}", f"{folder}/lib/a.dart": ""}


def test_a_flutter_monorepo(found):
    uses_common = "  mnemo_cards_common:\n    path: ../mnemo_cards_common\n"
    components = found(
        {
            **dart("mnemo_cards_web_v2", FLUTTER + uses_common),
            "mnemo_cards_web_v2/l10n.yaml": "",
            "mnemo_cards_web_v2/web/package.json": {"scripts": {"test": "jest"}},
            **dart("mnemo_cards_backend", "dependencies:\n" + uses_common),
            **dart("mnemo_cards_common", "dev_dependencies:\n  build_runner: any\n"),
            **dart("mnemo_cards_common/example"),
        }
    )

    assert [(c.name, c.shared, c.depends_on) for c in components.values()] == [
        ("common", True, ()),
        ("backend", False, ("common",)),
        ("web_v2", False, ("common",)),
    ]
    web, common = components["web_v2"], components["common"]
    assert (web.setup, web.lint) == ("flutter pub get && flutter gen-l10n", "flutter analyze --no-fatal-infos")
    assert common.setup == "dart pub get && dart run build_runner build --delete-conflicting-outputs"
    assert common.lint == "dart analyze"


def test_a_pub_workspace(found):
    components = found(
        {
            "pubspec.yaml": "name: _\nworkspace:\n  - packages/app\n  - packages/core\n",
            **dart("packages/app", f"resolution: workspace\n{FLUTTER}  core: any\n"),
            **dart("packages/core", "resolution: workspace\n"),
        }
    )

    assert list(components) == ["core", "app"]
    assert (components["core"].shared, components["core"].setup) == (True, "flutter pub get")
    assert components["core"].test.startswith("dart test")


@pytest.mark.parametrize(
    ("files", "test"),
    [
        ({"pyproject.toml": '[project]\nname = "shop"'}, "python3 -m pytest"),
        ({"package.json": {"name": "@us/shop", "scripts": {"test": "mocha"}}, "yarn.lock": ""}, "yarn test"),
        ({"go.mod": "module example.com/shop/v2\n"}, "go test"),
        ({"Cargo.toml": '\ufeff[package]\r\nname = "shop"\r\n'}, "cargo test"),
    ],
)
def test_a_single_project_is_one_component(found, files, test):
    [component] = found(files).values()
    assert (component.name, component.path) == ("shop", ".")
    assert test in component.test


@pytest.mark.parametrize(
    "files",
    [
        {
            "app/package.json": {"scripts": {"test": "t"}, "dependencies": {"lib": "file:../lib"}},
            "lib/package.json": {"scripts": {"test": "t"}},
        },
        {"app/go.mod": "module app\nreplace lib => ../lib\n", "lib/go.mod": "module lib\n"},
        {
            "Cargo.toml": '[workspace]\nmembers = ["app", "lib"]',
            "app/Cargo.toml": '[package]\nname = "app"\n[dependencies]\nlib = { path = "../lib" }',
            "lib/Cargo.toml": '[package]\nname = "lib"',
        },
        {
            "app/pyproject.toml": '[project]\nname = "app"\n[tool.uv.sources]\nlib = { path = "../lib" }',
            "lib/pyproject.toml": '[project]\nname = "lib"',
        },
    ],
    ids=["node", "go", "rust", "python"],
)
def test_a_path_dependency_is_shared(found, files):
    assert [(c.name, c.shared) for c in found(files).values()] == [("lib", True), ("app", False)]


def test_a_new_package_renames_no_component_that_has_state(found):
    files = {**dart("cards_web"), **dart("cards_api"), **dart("tool"), **dart("docs"), **dart("site")}
    assert "web" in found(files | {"ai_docs/agent/web/task_list.json": "{}"})


def test_the_config_may_leave_commands_to_the_manifest(found):
    [component] = found(dart("app") | {CONFIG: '[components.app]\nlint = "own"'}).values()
    assert (component.path, component.lint, component.setup) == ("app", "own", "dart pub get")
