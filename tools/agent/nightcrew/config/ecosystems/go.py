"""Go: go.mod."""

import re

from nightcrew.config.ecosystems.package import Folder, Package

MANIFEST = "go.mod"


def read(folder: Folder) -> Package:
    text = re.sub(r"//.*", "", folder.text(MANIFEST))
    module = re.search(r'^\s*module\s+"?([^\s"]+)', text, re.M)
    in_workspace = any(each.has("go.work") for each in folder.upwards())
    return Package(
        name=module[1] if module else "",
        setup="go mod download",
        lint="go vet ./...",
        test="go test -json ./... > {report}",
        uses_paths=[folder.to(path).path for path in re.findall(r'=>\s*"?(\.[^\s"]*)', text)],
        uses_names=re.findall(r"(\S+)\s+v\d", text) if in_workspace else [],
    )
