"""Print docs/settings.md from the settings themselves: python docs/write_settings.py > docs/settings.md"""

import ast
import inspect
import json
from itertools import pairwise
from typing import Literal, get_args, get_origin

from mcta_tasks.settings import PRESETS, Settings
from mcta_tasks.settings.section import Section

INTRODUCTION = """\
# Settings

Later sources win: the preset, `mcta.toml` in the working folder (or the file that `MCTA_CONFIG` names),
`MCTA_*` variables, then `--set`. A setting that does not exist is an error. These three are the same:

| Where | Written as |
|---|---|
| `mcta.toml` | `length = 100` under `[lists]` |
| A variable | `MCTA_LISTS_LENGTH=100` |
| An option | `--set lists.length=100` |

In a variable or an option, a list or a table is written as in TOML, and `none` unsets a value. Where the
`paper` preset differs, its value is given. `docs/write_settings.py` writes this page.
"""


def descriptions(section):
    body = ast.parse(inspect.getsource(section)).body[0].body
    return {
        field.target.id: " ".join(text.value.value.split())
        for field, text in pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def shown(value):
    return "unset" if value is None else f"`{json.dumps(value, default=str)}`"


def table(section, prefix):
    yield "| Setting | Default | Meaning |\n|---|---|---|"
    texts = descriptions(section)
    for name, field in section.model_fields.items():
        if isinstance(field.default, Section):
            continue
        paper = PRESETS["paper"].get(prefix + name, field.default)
        default = shown(field.default) + (f", paper {shown(paper)}" if paper != field.default else "")
        choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
        options = f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
        yield f"| `{name}` | {default} | {texts[name].replace('|', '&#124;')}{options} |"


print(INTRODUCTION, *table(Settings, ""), sep="\n")
for name, field in Settings.model_fields.items():
    if isinstance(field.default, Section):
        section = type(field.default)
        print(f"\n## [{name}]\n\n{section.__doc__}\n", *table(section, f"{name}."), sep="\n")
