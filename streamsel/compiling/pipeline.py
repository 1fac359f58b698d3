"""Compiling that optimises each kernel once.

numba optimises every function and turns it into machine code, and then does both again in each
caller, at every depth. Here only a kernel that Python calls becomes machine code. The kernels
that it calls stay as LLVM's plain input until then.
"""

from typing import Any

from llvmlite import binding, ir
from numba.core import codegen, compiler
from numba.core.registry import CPUDispatcher


class _Library(codegen.JITCodeLibrary):
    """A kernel that Python calls, with all that it calls."""

    def add_ir_module(self, ir_module: ir.Module) -> None:
        for function in ir_module.functions:
            # It only converts the arguments, yet is often longer than the kernel.
            if function.name.startswith("_ZN7cpython"):
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(ir_module)

    def _optimize_functions(self, ll_module: binding.ModuleRef) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _CalleeLibrary(_Library):
    """A kernel that waits to be linked into its callers."""

    def finalize(self) -> None:
        self._finalized = True


class _Compiler(compiler.Compiler):
    def compile_extra(self, func: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)


class CalleeCompiler(compiler.Compiler):
    """For a function that only kernels call."""

    def compile_extra(self, func: Any) -> Any:
        state = self.state
        state.library = _CalleeLibrary(state.targetctx.codegen(), func.__qualname__)
        state.flags.no_compile = state.flags.no_cpython_wrapper = True
        # numba tells callees apart by a built-in function, which is never called.
        result = super().compile_extra(func)._replace(entry_point=object().__sizeof__)
        libraries = [state.library, *dict.fromkeys(state.library._linking_libraries)]
        state.targetctx.insert_user_function(result.entry_point, result.fndesc, libraries)
        return result


class Kernel(CPUDispatcher):
    """Python's calls are compiled here, and other kernels' calls by `_callee`."""

    def __init__(self, function: Any, local_types: Any, options: dict[str, Any]) -> None:
        super().__init__(function, local_types, options, _Compiler)
        self._callee = CPUDispatcher(function, local_types, options, CalleeCompiler)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return self._callee.get_call_template(args, kws)

    def get_overload(self, sig: Any) -> Any:
        return self._callee.get_overload(sig)
