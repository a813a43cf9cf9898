"""How loops are compiled, and where the result is kept."""

import os
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba import config, njit
from numba.core import caching

PACKAGE = Path(__file__).parents[1]
CHECKED = bool(config.BOUNDSCHECK)  # type: ignore[attr-defined]
IMPORTED = re.compile(r"^from mcta_tasks\.([\w.]+) import", re.MULTILINE)


def compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def compiled(function: Callable[..., Any]) -> Any:
        dispatcher = njit(error_model="numpy", **options)(function)
        with suppress(RuntimeError):  # with no folder to write to, each process compiles for itself
            dispatcher._cache = _Cache(function)
        return dispatcher

    return compiled


class _InTemporaryFolder(caching.InTreeCacheLocator):
    """For a user who may write neither beside the code nor in their home folder."""

    def __init__(self, function: Any, file: str) -> None:
        super().__init__(function, file)
        self._own = Path(tempfile.gettempdir(), f"mcta_kernels_{os.geteuid()}")
        self._cache_path = str(self._own / self.get_suitable_cache_subpath(file))

    def ensure_cache_path(self) -> None:
        self._own.mkdir(mode=0o700, exist_ok=True)
        status = self._own.lstat()
        if status.st_uid != os.geteuid() or status.st_mode & 0o077:  # what lies there will be run
            raise PermissionError(self._own)
        super().ensure_cache_path()


class _Files(caching.CompileResultCacheImpl):
    _locator_classes = [*caching.CacheImpl._locator_classes, _InTemporaryFolder]

    def __init__(self, function: Any) -> None:
        self._stamp = _stamp(Path(function.__code__.co_filename))
        super().__init__(function)

    def get_filename_base(self, name: str, flags: str) -> str:
        """Numba watches only a kernel's own file, though the kernels and constants of others are built in."""
        return super().get_filename_base(f"{name}-{self._stamp}{'-checked' * CHECKED}", flags)


class _Cache(caching.FunctionCache):
    _impl_class = _Files


@cache
def _stamp(file: Path) -> str:
    """A hash of a file and of all that it imports from this package."""
    text = file.read_text(encoding="utf-8") if file.is_file() else ""
    imported = (PACKAGE.joinpath(*module.split(".")).with_suffix(".py") for module in IMPORTED.findall(text))
    return sha256("".join([text, *map(_stamp, imported)]).encode()).hexdigest()[:12]
