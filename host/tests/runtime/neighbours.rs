//! Another user of CUDA in the same process. It reaches the driver by itself, as a C library would.
#![allow(unsafe_code, reason = "it calls the driver")]

use std::sync::{Arc, OnceLock};
use std::thread;

use libloading::Library;

use crate::memory::{Device, ExternalMemory};
use crate::runtime::{Driver, open_cuda};
use crate::tests::runtime::mishaps::{alone, round_trip};
use crate::{Backend, Batch, Decapsulated, Engine, Error, MlKem768, PublicKeys, SecretKeys};

const BYTES: usize = 1 << 20;

/// Calls a function of the driver, which must succeed.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr),*)) => {
        // SAFETY: each call below has the function's own arguments, and its pointers outlive it.
        unsafe {
            let function = $driver.get::<unsafe extern "C" fn($(call!(@word $argument)),*) -> i32>(stringify!($name).as_bytes());
            assert_eq!(function.unwrap()($($argument as usize),*), 0, stringify!($name));
        }
    };
    (@word $argument:expr) => { usize };
}

/// It keeps its context current on the thread that made it, and has memory there.
struct Neighbour {
    driver: Library,
    context: usize,
    is_primary: bool,
    memory: usize,
}

impl Neighbour {
    fn start(is_primary: bool) -> Self {
        // SAFETY: the driver's initialisers are safe to run.
        let (driver, mut context, mut memory) = (unsafe { Library::new("libcuda.so.1") }.unwrap(), 0, 0);
        call!(driver, cuInit(0));
        if is_primary {
            call!(driver, cuDevicePrimaryCtxRetain(&raw mut context, 0));
            call!(driver, cuCtxSetCurrent(context));
        } else {
            call!(driver, cuCtxCreate_v2(&raw mut context, 0, 0));
        }
        call!(driver, cuMemAlloc_v2(&raw mut memory, BYTES));
        call!(driver, cuMemsetD8_v2(memory, 0x5a, BYTES));
        Self { driver, context, is_primary, memory }
    }

    fn assert_undisturbed(&self) {
        let (mut current, mut more, mut contents) = (0usize, 0usize, vec![0u8; BYTES]);
        call!(self.driver, cuCtxGetCurrent(&raw mut current));
        assert_eq!(current, self.context);
        call!(self.driver, cuMemAlloc_v2(&raw mut more, BYTES));
        call!(self.driver, cuMemcpyDtoD_v2(more, self.memory, BYTES));
        call!(self.driver, cuMemcpyDtoH_v2(contents.as_mut_ptr(), more, BYTES));
        call!(self.driver, cuMemFree_v2(more));
        assert!(contents.iter().all(|&byte| byte == 0x5a));
    }

    fn end(self) {
        if self.is_primary {
            call!(self.driver, cuMemFree_v2(self.memory));
            call!(self.driver, cuCtxSetCurrent(0));
            call!(self.driver, cuDevicePrimaryCtxRelease_v2(0));
        } else {
            call!(self.driver, cuCtxDestroy_v2(self.context));
        }
    }
}

/// Both work on this thread in turn, and then at once on two. Whoever started first ends first.
fn share_the_gpu(backend: Backend, is_primary: bool, neighbour_is_first: bool) {
    let early = neighbour_is_first.then(|| Neighbour::start(is_primary));
    let engine = Engine::new(backend).unwrap();
    round_trip(&engine).unwrap();
    let neighbour = early.unwrap_or_else(|| Neighbour::start(is_primary));
    neighbour.assert_undisturbed();
    round_trip(&engine).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| (0..50).for_each(|_| round_trip(&engine).unwrap()));
        (0..50).for_each(|_| neighbour.assert_undisturbed());
    });
    if neighbour_is_first {
        neighbour.end();
        round_trip(&engine).unwrap();
    } else {
        drop(engine);
        neighbour.assert_undisturbed();
    }
}

/// The keys reach the neighbour's memory only after long work on its stream, which the call must wait for.
fn lend_memory(engine: &Engine, neighbour: &Neighbour) -> crate::Result {
    const BALLAST: usize = 1 << 30;
    const NON_BLOCKING: usize = 1;
    let (public, secret) = engine.keygen::<MlKem768>(100)?;
    let (sent, on_device) = (engine.encapsulate(&public)?, engine.copy::<_, _, Device>(&secret)?);
    let (driver, key_bytes, secrets_at) = (&neighbour.driver, secret.as_bytes().len(), neighbour.memory + BYTES / 2);
    let (mut stream, mut ballast, mut secrets) = (0usize, 0usize, vec![0u8; 3200]);
    call!(driver, cuStreamCreate(&raw mut stream, NON_BLOCKING));
    call!(driver, cuMemAlloc_v2(&raw mut ballast, BALLAST));
    // SAFETY: the memory and the stream outlive the batches, and the two ranges are apart.
    let [input, output] = [(neighbour.memory, key_bytes), (secrets_at, 3200)]
        .map(|(at, bytes)| unsafe { ExternalMemory::new(at as u64, bytes, stream) });
    let keys = SecretKeys::borrow_input(engine, MlKem768, input)?;
    let mut received = Decapsulated::from_outputs(Batch::borrow_output(engine, MlKem768, output)?);
    // The first call loads the kernels, which would outlast the neighbour's work.
    engine.decapsulate_into(&on_device, sent.ciphertexts()?, &mut received)?;
    received.clear();
    (0..200).for_each(|_| call!(driver, cuMemsetD8Async(ballast, 1, BALLAST, stream)));
    call!(driver, cuMemcpyDtoDAsync_v2(neighbour.memory, on_device.device_address().unwrap(), key_bytes, stream));
    engine.decapsulate_into(&keys, sent.ciphertexts()?, &mut received)?;
    drop((keys, received));
    call!(driver, cuMemcpyDtoH_v2(secrets.as_mut_ptr(), secrets_at, secrets.len()));
    assert!(secrets == sent.shared_secrets()?.as_bytes());
    Ok(())
}

on_backends! {
    [cuda]

    fn a_neighbour_lends_its_memory_in_the_order_of_its_stream(backend) {
        alone(&[], || lend_memory(&Engine::new(backend).unwrap(), &Neighbour::start(true)).unwrap());
    }

    fn memory_of_another_context_is_refused(backend) {
        alone(&[], || {
            let (engine, neighbour) = (Engine::new(backend).unwrap(), Neighbour::start(false));
            // SAFETY: the memory outlives the call.
            let memory = unsafe { ExternalMemory::new(neighbour.memory as u64, 1184, 0) };
            let outcome = PublicKeys::borrow_input(&engine, MlKem768, memory);
            assert!(matches!(&outcome, Err(Error::ExternalMemory { reason }) if reason.contains("another CUDA context")), "{outcome:?}");
        });
    }

    /// Exit handlers run from the last to the first, so the neighbour's comes after ours and before the driver's.
    fn only_the_thread_that_ends_the_process_may_still_call_the_driver(_backend) {
        static DRIVER: OnceLock<Arc<dyn Driver>> = OnceLock::new();
        extern "C" fn at_exit() {
            let allocate = || DRIVER.get().unwrap().allocate(BYTES).map_err(Error::from);
            allocate().unwrap();
            let error = thread::spawn(allocate).join().unwrap().unwrap_err();
            assert!(error.to_string().contains("the process is exiting"), "{error}");
        }
        alone(&[], || {
            std::mem::forget(Neighbour::start(true));
            // SAFETY: the handler uses only a static.
            assert_eq!(unsafe { libc::atexit(at_exit) }, 0);
            DRIVER.get_or_init(|| open_cuda(0).unwrap());
        });
    }

    fn a_neighbour_with_its_own_context_starts_first(backend) {
        alone(&[], || share_the_gpu(backend, false, true));
    }

    fn a_neighbour_with_its_own_context_starts_later(backend) {
        alone(&[], || share_the_gpu(backend, false, false));
    }

    fn a_neighbour_in_the_primary_context_starts_first(backend) {
        alone(&[], || share_the_gpu(backend, true, true));
    }

    fn a_neighbour_in_the_primary_context_starts_later(backend) {
        alone(&[], || share_the_gpu(backend, true, false));
    }
}
