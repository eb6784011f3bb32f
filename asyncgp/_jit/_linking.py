"""Cuts the time to compile by a third.

numba links each function's callees into it and optimises the lot, so a kernel five calls deep is optimised five times.
Here an inner kernel stays as it is until the entry that needs it is compiled.
"""

import gc
from collections.abc import Callable
from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _InnerLibrary(JITCodeLibrary):
    """The code of a kernel that is inlined into its callers."""

    # Not numba's `forceinline`: callees inherit that, and are compiled again for callers that differ in it.
    inlining = "alwaysinline"
    _linking_libraries: list[Any]

    def finalize(self) -> None:
        self._callees, self._linking_libraries = list(dict.fromkeys(self._linking_libraries)), []
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == Linkage.external:
                function.add_function_attribute(self.inlining)
        super().finalize()

    def _optimize_final_module(self) -> None:
        pass

    def _verify_declare_only_symbols(self) -> None:
        pass

    def _get_module_for_linking(self) -> Any:
        module = super()._get_module_for_linking()
        while self._callees:
            module.link_in(self._callees.pop()._get_module_for_linking(), preserve=True)
        return module


class _SubroutineLibrary(_InnerLibrary):
    """The code of a kernel that stays a call."""

    inlining = "noinline"


class _EntryLibrary(JITCodeLibrary):
    """The code of a kernel that Python calls, with all its callees linked in."""

    def _optimize_final_module(self) -> None:
        # A shared symbol would be bound to the inner kernel's own code, which is not optimised.
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        # numba's own first pass is there to remove reference counts, and kernels have none.
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class EntryCompiler(Compiler):
    """numba's pipeline for a kernel that Python calls."""

    library_type: type[JITCodeLibrary] = _EntryLibrary

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = self.library_type(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        # numba makes millions of objects that last, and collecting at the usual pace takes an eighth of its time.
        thresholds = gc.get_threshold()
        gc.set_threshold(thresholds[0] and max(thresholds[0], 100_000))
        try:
            return super().compile_extra(function)
        finally:
            gc.set_threshold(*thresholds)


class InlineCompiler(EntryCompiler):
    """numba's pipeline for a kernel that is inlined."""

    library_type = _InnerLibrary


class SubroutineCompiler(EntryCompiler):
    """numba's pipeline for a kernel that stays a call."""

    library_type = _SubroutineLibrary
