//! What code relies on at run time: helper functions, thread-local storage and the unwinder.

use tinsmith_ir::{GlobalId, Module};
use tinsmith_mir::PhysReg;

use crate::lir::{self, Value};
use crate::runtime::{Helper, Routine};

/// The run-time library of a subtarget. The default is that of libgcc, without exceptions.
pub trait RuntimeLibrary {
    /// The library function that does `routine`.
    fn helper(&self, routine: Routine) -> Option<Helper> {
        routine.standard_helper()
    }

    /// Appends code that reads the thread pointer, unless it takes a call of [`Routine::ThreadPointer`].
    fn thread_pointer(&self, _: &mut lir::Function) -> Option<Value> {
        None
    }

    /// Whether the `Special::ThreadOffset` of a variable is the argument of `__tls_get_addr` rather than an offset.
    fn is_found_by_call(&self, _: &Module, _thread_local: GlobalId) -> bool {
        false
    }

    /// Where the unwinder leaves the exception and its selector. `None` if the target has no exceptions.
    fn exception_registers(&self) -> Option<&'static [PhysReg]> {
        None
    }

    /// The function that goes on unwinding when a cleanup of `function` is done.
    fn resume_helper(&self, _: &Module, _function: GlobalId) -> Option<Helper> {
        None
    }

    /// Whether the [`Self::resume_helper`] of `function` must be passed the exception.
    fn resumes_with_exception(&self, _: &Module, _function: GlobalId) -> bool {
        true
    }
}
