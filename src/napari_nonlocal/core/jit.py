"""The decorators that compile every kernel."""

import contextlib
import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])
PACKAGE = __name__.partition(".")[0]


def kernel(function: Function) -> Function:
    """Compile on first use, run without the GIL, and cache on disk where a folder is writable."""
    return _compile(function)


def step(function: Function) -> Function:
    """A kernel that allocates nothing and returns no array, so it needs no reference counts.

    Counting costs an atomic operation for each view or argument, and doubles the time to compile.
    """
    return _compile(function, _nrt=False)


def _compile(function: Function, **options: bool) -> Function:
    # Full fastmath would make isnan false.
    dispatcher = njit(
        nogil=True,
        fastmath={"reassoc", "contract"},
        error_model="numpy",
        no_cfunc_wrapper=True,
        **options,
    )(function)
    with contextlib.suppress(RuntimeError, OSError):
        dispatcher.enable_caching()
        # Numba watches only the kernel's own file, and would keep an outdated callee.
        dispatcher._cache._cache_file._source_stamp = _source_stamp(function.__module__)
    return cast(Function, dispatcher)


@cache
def _source_stamp(module_name: str) -> str:
    """A hash of a module's source and of every module of this package that it draws on."""
    module = sys.modules[module_name]
    origins = {
        value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
        for value in vars(module).values()
    }
    digest = hashlib.sha256(Path(module.__file__ or "").read_bytes())
    for origin in sorted(filter(None, origins - {module_name})):
        if origin.startswith(PACKAGE + ".") and not hasattr(sys.modules[origin], "__path__"):
            digest.update(_source_stamp(origin).encode())
    return digest.hexdigest()
