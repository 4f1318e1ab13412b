"""The decorator for hot loops.

Numba notices no edit outside a kernel's own file, so kernels that call each other share a file.
"""

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function on its first call, and keep the result in the user's cache folder."""
    compile_it: Any = numba.njit
    options = {"fastmath": {"contract", "reassoc", "arcp", "nsz"}, "error_model": "numpy", "nogil": True}
    config: Any = numba.config
    theirs = config.CACHE_DIR  # The caller's own kernels stay where they were.
    config.CACHE_DIR = theirs or os.fspath(platformdirs.user_cache_path("headwise") / "kernels")
    try:
        return cast(Function, compile_it(function, cache=True, **options))
    except RuntimeError:  # There is nowhere to write.
        return cast(Function, compile_it(function, **options))
    finally:
        config.CACHE_DIR = theirs
