//! Loading each module of kernels when it is first used.
//!
//! The driver compiles the PTX, and may spill registers to local memory, which nothing can wipe. No kernel that has any
//! local memory is ever launched.

use std::collections::HashMap;
use std::ffi::{CString, c_int};
use std::sync::Arc;
use std::{mem, ptr};

use cust::CudaApiVersion;
use cust::error::CudaResult;
use cust::function::{Function, FunctionAttribute};
use cust::module::Module;
use cust::sys::{self, CUmodule};

use super::failures::{check, to_result};
use super::modules;
use super::registers::alone_with_most_registers;
use super::turing::for_turing;
use crate::runtime::driver::Launch;
use crate::runtime::error::{Error, Result};

/// `CU_JIT_SPLIT_COMPILE`: how many threads compile a module's kernels, where zero means one for each core.
const COMPILING_THREADS: c_int = 34;

/// The CUDA version whose drivers know that option.
const COMPILES_IN_THREADS_SINCE: i32 = 13;

/// What one context has loaded. That context must be current for each call, and when this is dropped.
#[derive(Default)]
pub struct Kernels {
    is_turing: bool,
    modules: HashMap<&'static str, Arc<Module>>,
    /// By module and name. A kernel that is refused is remembered too, since compiling it takes seconds.
    kernels: HashMap<(&'static str, &'static str), Arc<Kernel>>,
}

/// A function, which keeps its module loaded.
pub struct Kernel {
    function: Function<'static>,
    _module: Arc<Module>,
    /// For each thread.
    local_bytes: i32,
}

impl Kernels {
    pub fn new(is_turing: bool) -> Self {
        Self { is_turing, ..Self::default() }
    }

    pub fn get(&mut self, launch: &Launch) -> Result<Arc<Kernel>> {
        let key @ (module, name) = (launch.module, launch.name);
        let kernel = match self.kernels.get(&key) {
            Some(known) => known.clone(),
            None => Arc::new(self.compile(module, name)?),
        };
        let bytes = self.kernels.entry(key).or_insert_with(|| kernel.clone()).local_bytes;
        if bytes > 0 {
            return Err(Error::Unusable(format!(
                "this driver compiles the kernel {name} of {module} with {bytes} bytes of local memory, where secrets \
                 could not be wiped; update the driver, or use the CPU back end"
            )));
        }
        Ok(kernel)
    }

    /// The kernel as its module has it or, if that one spills, in a module of its own with more registers.
    fn compile(&mut self, module: &'static str, name: &str) -> Result<Kernel> {
        let missing = || Error::Device(format!("this build has no kernel {name} in {module}"));
        let for_this_gpu = |ptx: String| if self.is_turing { for_turing(&ptx) } else { ptx };
        let ptx = || modules::ptx(module).map(for_this_gpu).ok_or_else(missing);
        let load = |ptx: String| check(&format!("loading module {module}"), load(ptx)).map(Arc::new);
        if !self.modules.contains_key(module) {
            self.modules.insert(module, load(ptx()?)?);
        }
        let kernel = check(name, Kernel::find(self.modules[module].clone(), name))?;
        if kernel.local_bytes == 0 {
            return Ok(kernel);
        }
        check(name, Kernel::find(load(alone_with_most_registers(&ptx()?, name).ok_or_else(missing)?)?, name))
    }
}

impl Kernel {
    fn find(module: Arc<Module>, name: &str) -> CudaResult<Self> {
        // SAFETY: the module lives as long as the kernel, which lends the function for no longer than that.
        let function = unsafe { &*Arc::as_ptr(&module) }.get_function(name)?;
        Ok(Self { local_bytes: function.get_attribute(FunctionAttribute::LocalSizeBytes)?, function, _module: module })
    }

    pub fn function(&self) -> &Function<'_> {
        &self.function
    }
}

/// Has the driver compile a module for this GPU, or take it from its cache.
fn load(ptx: String) -> CudaResult<Module> {
    if CudaApiVersion::get()?.major() < COMPILES_IN_THREADS_SINCE {
        return Module::from_ptx(ptx, &[]);
    }
    // `cust`'s list of options is older than this one, which makes a first use several times shorter.
    let ptx = CString::new(ptx).expect("PTX holds no zero byte");
    let (mut module, mut option, mut value) = (ptr::null_mut(), COMPILING_THREADS, ptr::null_mut());
    // SAFETY: every pointer outlives the call. A `Module` is its handle and nothing else, as its size shows.
    unsafe {
        to_result(sys::cuModuleLoadDataEx(&mut module, ptx.as_ptr().cast(), 1, (&raw mut option).cast(), &mut value))?;
        Ok(mem::transmute::<CUmodule, Module>(module))
    }
}
