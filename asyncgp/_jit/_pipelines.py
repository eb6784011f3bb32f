"""numba's compiler, less the work that kernels do not need."""

import gc
from collections.abc import Callable
from typing import Any, ClassVar

from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from asyncgp._jit._linking import EntryLibrary, InlineLibrary, SubroutineLibrary

# Kernels have no closures, `with` blocks, array expressions, unrolled loops or branches on types.
_IDLE_PASSES = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.DeadBranchPrune,
    untyped_passes.RewriteSemanticConstants,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.InlineInlinables,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    untyped_passes.LiteralPropagationSubPipelinePass,
    typed_passes.InlineOverloads,
    typed_passes.NopythonRewrites,
    typed_passes.AnnotateTypes,
    typed_passes.DumpParforDiagnostics,
)


class _TypingMemo:
    """numba's typing context, which otherwise works out `int64 + int64` again at each sight of it."""

    _signatures: ClassVar[dict[Any, Any]] = {}

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        key = (function, tuple(arguments), tuple(dict(keywords).items()))
        if self._signatures.get(key) is None:
            self._signatures[key] = self._context.resolve_function_type(function, arguments, keywords)
        return self._signatures[key]


class EntryCompiler(Compiler):
    """numba's pipeline for a kernel that Python calls."""

    library_type: type[JITCodeLibrary] = EntryLibrary
    _pipelines: ClassVar[list[Any]] = []  # the same for every kernel

    def define_pipelines(self) -> list[Any]:
        if not self._pipelines:
            (pipeline,) = super().define_pipelines()
            pipeline.passes = [(step, name) for step, name in pipeline.passes if step not in _IDLE_PASSES]
            self._pipelines.append(pipeline)
        return self._pipelines

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = self.library_type(self.state.targetctx.codegen(), function.__qualname__)
        self.state.typingctx = _TypingMemo(self.state.typingctx)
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

    library_type = InlineLibrary


class SubroutineCompiler(EntryCompiler):
    """numba's pipeline for a kernel that stays a call."""

    library_type = SubroutineLibrary
