"""The decorator for hot loops.

Numba notices no edit outside a kernel's own file, so kernels that call each other share a file.
The default tracker's kernels loop where they might call NumPy's ``sum``, ``max`` or ``nonzero``: loading
Numba's versions of those imports SciPy's linear algebra, which takes longer than loading every kernel.
"""

import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core.runtime.nrt import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function on its first call, and keep the result in the user's cache folder."""
    compile_it: Any = numba.njit
    options = {"fastmath": {"contract", "reassoc", "arcp", "nsz"}, "error_model": "numpy", "nogil": True}
    config: Any = numba.config
    theirs = config.CACHE_DIR  # The caller's own kernels stay where they were.
    config.CACHE_DIR = theirs or os.fspath(platformdirs.user_cache_path("headwise") / "kernels")
    try:
        compiled = compile_it(function, cache=True, **options)
        _lighten(getattr(compiled, "_cache", None))
        return cast(Function, compiled)
    except RuntimeError:  # There is nowhere to write.
        return cast(Function, compile_it(function, **options))
    finally:
        config.CACHE_DIR = theirs


def _lighten(cache: Any) -> None:
    """Have a kernel's cache load without the compiler, and never end a run by being full or damaged.

    Before it loads machine code, Numba imports all that it would need to compile it, SciPy's linear
    algebra too, which is two fifths of our start-up. The code needs only Numba's memory runtime, and
    the compiler still prepares itself when there is nothing to load.
    """
    if not hasattr(cache, "_load_overload"):  # It is private to Numba, whose own way is only slower.
        return
    save = cache.save_overload

    def load_overload(signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        try:
            return cache._load_overload(signature, context)
        except (OSError, EOFError, pickle.UnpicklingError):
            with suppress(OSError):
                cache.flush()
            return None

    def save_overload(signature: Any, result: Any) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            save(signature, result)

    cache.load_overload, cache.save_overload = load_overload, save_overload
