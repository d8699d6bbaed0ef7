"""Compiling on a second core. Numba holds one lock while it compiles, so that takes a second process."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import numba

from qbm_engine.core.compiler import own_watchers
from qbm_engine.core.threads import kernel_threads

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled_beside(module: str) -> Callable[[Function], Function]:
    """Run `module` while this kernel compiles, so that it puts the kernels that come next in the cache."""

    def mark(function: Function) -> Function:
        own_watchers[function] = partial(_running, module)
        return function

    return mark


@contextmanager
def _running(module: str) -> Iterator[None]:
    """If the module fails, or no core is free, each of its kernels is compiled when it is first called."""
    if kernel_threads() == 1:
        yield
        return
    places = {"PYTHONPATH": os.pathsep.join(sys.path), "NUMBA_CACHE_DIR": numba.config.CACHE_DIR}
    silent: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen([sys.executable, "-Pm", module], env=os.environ | places, **silent):
        yield
