"""Dart and Flutter: pubspec.yaml."""

from typing import Any

from nightcrew.config.ecosystems.package import Folder, Package, chain, paths_in, table, tables

MANIFEST = "pubspec.yaml"


def read(folder: Folder) -> Package:
    pubspec = _pubspec(folder)
    dependencies = _dependencies(folder, pubspec)
    members = _workspace(folder) if pubspec.get("resolution") == "workspace" else []
    tool = "flutter" if _needs_flutter([folder]) else "dart"
    # A workspace is resolved as one, so a single Flutter member makes `dart pub get` fail in all.
    pub = "flutter" if tool == "flutter" or _needs_flutter(members) else "dart"
    has_messages = table(pubspec, "flutter").get("generate") and any((folder / "lib/l10n").glob("*.arb"))
    return Package(
        name=str(pubspec.get("name", "")),
        setup=chain(
            f"{pub} pub get",
            "flutter gen-l10n" if tool == "flutter" and (folder.has("l10n.yaml") or has_messages) else "",
            "dart run build_runner build --delete-conflicting-outputs" if "build_runner" in dependencies else "",
        ),
        # Infos are not fatal to `dart analyze` unless it is asked.
        lint="flutter analyze --no-fatal-infos" if tool == "flutter" else "dart analyze",
        test=("flutter test --coverage" if tool == "flutter" else "dart test") + " --file-reporter json:{report}",
        coverage="coverage/lcov.info" if tool == "flutter" else "",
        uses_paths=paths_in(folder, dependencies),
        uses_names=list(dependencies) if members or "workspace" in pubspec else [],
        is_container=not folder.has("lib", "bin", "test"),
    )


def _parse(text: str) -> Any:
    import yaml  # Slow to import, and only Dart needs it.

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(str(error).replace('in "<unicode string>", ', "at ")) from None


def _pubspec(folder: Folder) -> dict[str, Any]:
    return folder.load(MANIFEST, _parse)


def _dependencies(folder: Folder, pubspec: dict[str, Any]) -> dict[str, Any]:
    declared = tables(pubspec, "dependencies", "dev_dependencies", "dependency_overrides")
    return declared | table(folder.load("pubspec_overrides.yaml", _parse), "dependency_overrides")


def _workspace(member: Folder) -> list[Folder]:
    """The root of a member's workspace, and all its members."""
    for root in member.upwards()[1:]:
        if isinstance(patterns := _pubspec(root).get("workspace"), list):
            usable = (root.to(pattern).path for pattern in patterns)
            found = (path for each in usable if each[0] not in "./" for path in root.root.glob(each))
            return [root, *(Folder(root.root, path.relative_to(root.root).as_posix()) for path in found)]
    return []


def _needs_flutter(folders: list[Folder]) -> bool:
    """Whether any of these, or of what they depend on in the repository, uses the Flutter SDK."""
    todo, seen = list(folders), set(folders)
    while todo:
        folder = todo.pop()
        pubspec = _pubspec(folder)
        dependencies = _dependencies(folder, pubspec)
        sdks = [table(spec).get("sdk") for spec in dependencies.values()]
        if "flutter" in sdks or "flutter" in table(pubspec, "environment"):
            return True
        used = {Folder(folder.root, path) for path in paths_in(folder, table(pubspec, "dependencies"))}
        if pubspec.get("resolution") == "workspace":
            names = table(pubspec, "dependencies")
            used |= {member for member in _workspace(folder) if str(_pubspec(member).get("name")) in names}
        todo += used - seen
        seen |= used
    return False
