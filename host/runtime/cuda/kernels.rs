//! Loading each module of kernels when it is first used.
//!
//! The driver compiles the PTX, and may spill registers to local memory, which nothing can wipe. No kernel that has any
//! local memory is ever launched.

use std::collections::HashMap;
use std::ffi::{CString, c_int};
use std::ptr;

use cust::CudaApiVersion;
use cust::sys::{CUfunction, CUfunction_attribute, CUmodule};

use super::codes::check;
use super::registers::alone_with_most_registers;
use super::{modules, raw};
use crate::runtime::driver::Launch;
use crate::{Backend, Error, Result};

/// `CU_JIT_SPLIT_COMPILE`: how many threads compile a module's kernels, where zero means one for each core.
const COMPILING_THREADS: c_int = 34;

/// The CUDA version whose drivers know that option.
const COMPILES_IN_THREADS_SINCE: i32 = 13;

/// What one context has loaded. That context must be bound for each call.
#[derive(Default)]
pub struct Kernels {
    modules: HashMap<&'static str, CUmodule>,
    /// The kernels that were compiled again, each in a module of its own.
    recompiled: Vec<CUmodule>,
    /// By module and name. A kernel that is refused is remembered too, since compiling it takes seconds.
    functions: HashMap<(&'static str, &'static str), Function>,
}

#[derive(Clone, Copy)]
struct Function {
    handle: CUfunction,
    /// For each thread.
    local_bytes: c_int,
}

impl Kernels {
    pub fn function(&mut self, launch: &Launch) -> Result<CUfunction> {
        let key @ (module, name) = (launch.module, launch.name);
        let function = match self.functions.get(&key) {
            Some(&known) => known,
            None => self.compile(module, name).inspect(|&function| _ = self.functions.insert(key, function))?,
        };
        if function.local_bytes > 0 {
            let reason = format!(
                "this driver compiles the kernel {name} of {module} with {} bytes of local memory, where secrets could \
                 not be wiped; update the driver, or use the CPU back end",
                function.local_bytes
            );
            return Err(Error::Unavailable { backend: Backend::Cuda, reason });
        }
        Ok(function.handle)
    }

    /// The kernel as its module has it or, if that one spills, with more registers.
    fn compile(&mut self, module: &'static str, name: &str) -> Result<Function> {
        let missing = || Error::device(format!("this build has no kernel {name} in {module}"));
        let ptx = || modules::ptx(module).ok_or_else(missing);
        if !self.modules.contains_key(module) {
            self.modules.insert(module, load(module, &ptx()?)?);
        }
        let function = Function::find(self.modules[module], name)?;
        if function.local_bytes == 0 {
            return Ok(function);
        }
        let alone = load(module, &alone_with_most_registers(&ptx()?, name).ok_or_else(missing)?)?;
        self.recompiled.push(alone);
        Function::find(alone, name)
    }

    /// # Safety
    /// None of the kernels is running, or is launched again.
    pub unsafe fn unload(&self) {
        for &module in self.modules.values().chain(&self.recompiled) {
            // SAFETY: the terms are the same.
            unsafe { raw::cuModuleUnload(module) };
        }
    }
}

impl Function {
    fn find(module: CUmodule, name: &str) -> Result<Self> {
        const LOCAL_BYTES: CUfunction_attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES;
        let (mut handle, mut local_bytes, symbol) = (ptr::null_mut(), 0, c_string(name));
        // SAFETY: the module is loaded, and every pointer outlives its call.
        unsafe {
            check(name, raw::cuModuleGetFunction(&mut handle, module, symbol.as_ptr()))?;
            check(name, raw::cuFuncGetAttribute(&mut local_bytes, LOCAL_BYTES, handle))?;
        }
        Ok(Self { handle, local_bytes })
    }
}

/// Has the driver compile a module for this GPU, or take it from its cache.
fn load(name: &str, ptx: &str) -> Result<CUmodule> {
    let ptx = c_string(ptx);
    let in_threads = CudaApiVersion::get().is_ok_and(|version| version.major() >= COMPILES_IN_THREADS_SINCE);
    let (mut module, mut option, mut value) = (ptr::null_mut(), COMPILING_THREADS, ptr::null_mut());
    // SAFETY: every pointer outlives the call, and there is at most the one option.
    let code = unsafe {
        raw::cuModuleLoadDataEx(&mut module, ptx.as_ptr().cast(), u32::from(in_threads), &mut option, &mut value)
    };
    check(&format!("loading module {name}"), code).map(|()| module)
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("neither PTX nor a type's name holds a zero byte")
}
