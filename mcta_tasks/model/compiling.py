"""How loops are compiled, and where the result is kept."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import config, njit
from numba.core import caching
from numba.core.runtime import rtsys

from mcta_tasks.code_stamp import code_stamp

CHECKED = bool(config.BOUNDSCHECK)  # type: ignore[attr-defined]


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
        self._stamp = code_stamp(function.__module__)
        super().__init__(function)

    def get_filename_base(self, name: str, flags: str) -> str:
        """Numba watches only a kernel's own file, though the kernels and constants of others are built in."""
        return super().get_filename_base(f"{name}-{self._stamp}{'-checked' * CHECKED}", flags)


class _Cache(caching.FunctionCache):
    _impl_class = _Files

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first import all that compiling needs, which takes each process a third of a second."""
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)  # type: ignore[attr-defined]

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk is for the store to report, and may not be the store's
            super().save_overload(sig, data)
