"""Importing a large library without the parts that we never call, which take longer than all the rest.

It meddles with `sys.modules` and the garbage collector, so it acts only in a process that is mcta's own.
"""

import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

_own_process = False


def own_this_process() -> None:
    global _own_process
    _own_process = True
    gc.set_threshold(100_000)  # the imports make many objects and little garbage


def is_own_process() -> bool:
    return _own_process


class _Deferred(ModuleType):
    """A stand-in, each of whose functions imports the real module should it be called after all."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return lambda *args, **options: getattr(import_module(self.__name__), name)(*args, **options)


def import_quickly(library: str, absent: Sequence[str], deferred: Sequence[str]) -> None:
    """While it is imported, its optional `absent` modules seem not to be installed."""
    if library in sys.modules or not _own_process:
        return
    stand_ins: dict[str, Any] = dict.fromkeys(absent) | {name: _Deferred(name) for name in deferred}
    stand_ins = {name: module for name, module in stand_ins.items() if name not in sys.modules}
    sys.modules.update(stand_ins)
    gc.disable()  # an import makes many objects and no garbage
    try:
        import_module(library)
    finally:
        gc.freeze()
        gc.enable()
        for name in stand_ins:
            del sys.modules[name]
