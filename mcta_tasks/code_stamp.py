"""What is cached goes by the code that made it, so an edit needs no version raised by hand."""

import re
from functools import cache
from hashlib import sha256
from pathlib import Path

ROOT = Path(__file__).parents[1]
IMPORT = re.compile(r"^\s*from (mcta_tasks(?:\.[\w.]+| import \w+))", re.MULTILINE)


@cache
def code_stamp(module: str) -> str:
    """A hash of a module, and of all that it imports from this package."""
    texts, wanted = {}, [module]
    while wanted:
        if (name := wanted.pop()) not in texts:
            texts[name], imported = _read(name)
            wanted += imported
    return sha256("".join(texts[name] for name in sorted(texts)).encode()).hexdigest()[:12]


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """Its text, and the modules that it imports. A package counts as importing all of its own."""
    path = ROOT.joinpath(*module.split("."))
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    text = file.read_text(encoding="utf-8") if file.is_file() else ""
    imported = [name.replace(" import ", ".") for name in IMPORT.findall(text)]
    return text, imported + [f"{module}.{inner.stem}" for inner in path.glob("[!_]*.py")]
