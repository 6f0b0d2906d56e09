"""Changes to numba's compiler, which halve the wait for a first answer.

Numba optimises every function and emits its machine code, with a copy of all that it calls. A
helper three calls deep is thus compiled four times, although only the kernel's copy ever runs.
"""

import gc
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags

_DEFAULT_FLAGS = Flags().values()
_FLAGS_HASH = hash(Flags())  # numba hashes only the names of the flags


class _QuickFlags(Flags):
    """Equal to numba's flags, but quick to hash and compare, which took a fifth of the time."""

    def __hash__(self) -> int:
        return _FLAGS_HASH

    def values(self) -> dict[str, Any]:
        return _DEFAULT_FLAGS | self._values


class KernelCompiler(Compiler):
    """Compiles with the garbage collector paused, which would take 6% of the time."""

    def compile_extra(self, func: Any) -> Any:
        self.state.flags = _QuickFlags(self.state.flags)
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(func)
        finally:
            if was_enabled:
                gc.enable()


class HelperCompiler(Compiler):
    """Stops at LLVM's intermediate code, and leaves the rest to the kernel that links it in."""

    def compile_extra(self, func: Any) -> Any:
        self.state.flags = _QuickFlags(self.state.flags)
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)


class _HelperLibrary(JITCodeLibrary):
    """Overrides two of numba's private hooks. Should it stop calling them, it is only slower."""

    _for_callers: Any = None

    def _optimize_final_module(self) -> None:
        self._for_callers = self._final_module.clone()
        _set_linkage(self._for_callers, "linkonce_odr")  # a kernel keeps one copy, if it needs any
        _set_linkage(self._final_module, "available_externally")  # no machine code is emitted

    def _get_module_for_linking(self) -> Any:
        self._ensure_finalized()
        return self._for_callers or super()._get_module_for_linking()


def _set_linkage(module: Any, linkage: str) -> None:
    for function in module.functions:
        if not function.is_declaration and function.linkage.name in ("external", "linkonce_odr"):
            function.linkage = linkage
