"""Links and optimises each kernel once.

numba links each function's callees into it, optimises the lot and makes machine code of it, so a kernel five calls deep
is compiled five times. Here an inner kernel stays as LLVM IR until the entry that needs it is compiled.
"""

from collections.abc import Iterator
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary


class _Library(JITCodeLibrary):
    """The code of one kernel."""

    _linking_libraries: list[Any]

    def _optimize_functions(self, module: Any) -> None:
        """Only clears away the bulk of numba's loads and stores. The entry's passes do the rest."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())


class InlineLibrary(_Library):
    """The code of a kernel that is inlined into its callers."""

    # Not numba's `forceinline`: callees inherit that, and are compiled again for callers that differ in it.
    attributes: tuple[str, ...] = ("alwaysinline",)

    def finalize(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                for attribute in self.attributes:
                    function.add_function_attribute(attribute)
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        return self._final_module

    @property
    def codegen(self) -> Any:
        return _NoMachineCode if self._finalized else self._codegen


class _NoMachineCode:
    """numba asks a finished library to store its Python environment, which only machine code would need."""

    @staticmethod
    def set_env(*_: Any) -> None:
        pass


class SubroutineLibrary(InlineLibrary):
    """The code of a kernel that stays a call."""

    # Its long loops are written in vectors already, and unrolling the short ones would only take time to compile.
    attributes = ("noinline", "optsize")


class EntryLibrary(_Library):
    """The code of a kernel that Python calls, with all its callees linked in."""

    def finalize(self) -> None:
        self._own = {function.name for function in self._final_module.functions if not function.is_declaration}
        reached = _callees(self, set())
        # numba's own libraries come last, since the linker drops what nothing has asked for yet.
        self._linking_libraries = sorted(reached, key=lambda library: not isinstance(library, InlineLibrary))
        super().finalize()

    def _optimize_final_module(self) -> None:
        # What is internal can be dropped once it is inlined, and lose the arguments that it never reads.
        for function in self._final_module.functions:
            if not function.is_declaration and function.name not in self._own:
                function.linkage = llvm.Linkage.internal
        # numba's own first pass is there to remove reference counts, and kernels have none.
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


def _callees(library: Any, seen: set[Any]) -> Iterator[Any]:
    for callee in library._linking_libraries:
        if callee not in seen:
            seen.add(callee)
            yield callee
            if isinstance(callee, InlineLibrary):
                yield from _callees(callee, seen)
