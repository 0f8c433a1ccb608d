"""The files that are made from the code. Run this to write them."""

import json
from pathlib import Path

from nightcrew.store.schemas import DOCUMENTS, schema

ROOT = Path(__file__).resolve().parents[2]


def generated():
    return {f"docs/schemas/{name}.schema.json": json.dumps(schema(name), indent=2) + "\n" for name in DOCUMENTS}


if __name__ == "__main__":
    for path, text in generated().items():
        (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / path).write_text(text, "utf-8")
