"""Numba's compiler, made to optimize and assemble only the kernels that Python calls.

Left to itself, numba gives every function a wrapper for Python, optimizes it and makes its machine code, and
then does the last two again within each of its callers. Our kernels nest five deep, so that was most of the
time that a first job waited.
"""

import copy
import gc
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.types import unliteral

Watcher = Callable[[], AbstractContextManager[object]]

_watchers: list[Watcher] = []
own_watchers: dict[Callable[..., Any], Watcher] = {}
"""For some functions, a context in which they are always compiled."""


@contextmanager
def watch_compiling(watcher: Watcher) -> Iterator[None]:
    """Compile each kernel that is not in the cache inside the context `watcher()`."""
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.pop()


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """Python calls this function. Other kernels link to its `callee`, which has no machine code."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        options = options | {"nopython": True, "no_cfunc_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_WholeKernel)
        self.callee = CPUDispatcher(function, targetoptions=options | {"no_cpython_wrapper": True})

    def get_call_template(self, given: Any, named: Any) -> Any:
        """Numba would compile a kernel anew for each constant that another kernel passes to it."""
        return self.callee.get_call_template(tuple(map(unliteral, given)), named)

    def get_overload(self, signature: Any) -> Any:
        return self.callee.get_overload(signature)


class _WholeKernel(Compiler):  # type: ignore[misc]
    """Compiles a kernel with all that it calls. Numba holds its global lock, so no other code is affected."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = codegen.create_library(function.__qualname__)
        self.state.library.enable_object_caching()
        with ExitStack() as stack:
            for watcher in _watchers:
                stack.enter_context(watcher())
            stack.enter_context(own_watchers.get(function, nullcontext)())
            if gc.isenabled():  # it would scan the compiler's many objects again and again
                gc.disable()
                stack.callback(gc.enable)
            stack.callback(setattr, codegen, "_library_class", codegen._library_class)
            codegen._library_class = _Callee
            return super().compile_extra(function)


class _Callee(JITCodeLibrary):  # type: ignore[misc]
    """The code of a function that is only ever linked into its callers, and optimized with them."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        """Without machine code, there is no variable in which to note the function's Python environment."""
        codegen = copy.copy(self._codegen)
        codegen.set_env = lambda name, environment: None
        return codegen
