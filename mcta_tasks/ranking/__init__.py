"""From a batch of listeners to their lists: sources propose, rankers score by features, and rules decide."""

from importlib import import_module
from typing import Any


def declared(package: str, constant: str, *files: str) -> dict[str, Any]:
    """What each of a package's files declares under this name, by the file's name."""
    return {file: getattr(import_module(f"{package}.{file}"), constant) for file in files}
