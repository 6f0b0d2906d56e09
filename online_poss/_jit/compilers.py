"""Changes to numba's compiler, which halve the wait for a first answer.

Numba optimises every function and emits its machine code, with a copy of all that it calls. A
helper three calls deep is thus compiled four times, although only the kernel's copy ever runs.
The two libraries here override private hooks. Should numba stop calling them, it is only slower.
"""

import gc
from typing import Any

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

_IDLE_PASSES = InlineClosureLikes, NopythonRewrites
_DEFAULT_FLAGS = Flags().values()
_FLAGS_HASH = hash(Flags())  # numba hashes only the names of the flags


class _QuickFlags(Flags):
    """Equal to numba's flags, but quick to hash and compare, which took a fifth of the time."""

    def __hash__(self) -> int:
        return _FLAGS_HASH

    def values(self) -> dict[str, Any]:
        return _DEFAULT_FLAGS | self._values


class _BorrowingLibrary(JITCodeLibrary):
    """The code of a `borrowing` kernel. It runs a tenth faster, which repays a longer compile."""

    def _optimize_final_module(self) -> None:
        """Make the helpers private, so that LLVM drops the arrays that they are given in vain."""
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr" and "online_poss" in function.name:
                function.linkage = "private"  # "internal" would leave a name for others to call
        super()._optimize_final_module()


class _HelperLibrary(JITCodeLibrary):
    """Stops at LLVM's intermediate code, and leaves the rest to the kernel that links it in."""

    _for_callers: Any = None

    def _optimize_functions(self, module: Any) -> None:
        """Only shrink the code, since the kernel will optimise it again."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.run(module, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        self._for_callers = self._final_module.clone()
        _set_linkage(self._for_callers, "linkonce_odr")  # a kernel keeps one copy, if it needs any
        _set_linkage(self._final_module, "available_externally")
        passes = llvm.create_new_module_pass_manager()
        passes.add_global_dead_code_eliminate_pass()  # which leaves no machine code to emit
        passes.run(self._final_module, self._codegen._pass_builder())

    def _get_module_for_linking(self) -> Any:
        self._ensure_finalized()
        return self._for_callers or super()._get_module_for_linking()


class KernelCompiler(Compiler):
    """Compiles with the garbage collector paused, which would take 6% of the time."""

    _library: type[JITCodeLibrary] = JITCodeLibrary

    def define_pipelines(self) -> list[Any]:
        """Leave out the passes for closures and array expressions, which kernels do without."""
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0] not in _IDLE_PASSES]
        return [pipeline]

    def compile_extra(self, func: Any) -> Any:
        self.state.flags = _QuickFlags(self.state.flags)
        self.state.library = self._library(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(func)
        finally:
            if was_enabled:
                gc.enable()


class BorrowingCompiler(KernelCompiler):
    """Compiles a kernel that runs at every event."""

    _library = _BorrowingLibrary


class HelperCompiler(KernelCompiler):
    """Compiles a function that only kernels call."""

    _library = _HelperLibrary


def _set_linkage(module: Any, linkage: str) -> None:
    for function in module.functions:
        if not function.is_declaration and function.linkage.name in ("external", "linkonce_odr"):
            function.linkage = linkage
