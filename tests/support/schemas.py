"""Prints the published JSON Schemas, by name. It must run in a fresh Python, before the models are defined."""

import json
from importlib import import_module

from nightcrew.model.document import Document

if __name__ == "__main__":
    Document.model_config["use_attribute_docstrings"] = True
    schemas = import_module("nightcrew.store.schemas")
    print(json.dumps({name: schemas.schema(name) for name in schemas.DOCUMENTS}))
