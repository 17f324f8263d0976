//! An emulator whose calls a test can watch, hold up or fail.

use std::ptr::NonNull;
use std::sync::{Arc, RwLock};

use crate::runtime::emulator::Emulator;
use crate::runtime::{Command, Driver};
use crate::{Engine, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Allocate,
    Copy,
    Wipe,
    Launch { kernel: &'static str, count: u32 },
    Synchronize,
}

type Hook = Arc<dyn Fn(Call) -> Result + Send + Sync>;

pub struct Rigged {
    pub emulator: Emulator,
    hook: RwLock<Hook>,
}

impl Rigged {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { emulator: Emulator::default(), hook: RwLock::new(Arc::new(|_| Ok(()))) })
    }

    pub fn with_engine(working_memory: usize) -> (Arc<Self>, Engine) {
        let rigged = Self::new();
        (rigged.clone(), super::engine_on(vec![rigged], working_memory))
    }

    /// Has `hook` see every later call. An error of its own takes the place of the call's.
    pub fn on_call(&self, hook: impl Fn(Call) -> Result + Send + Sync + 'static) {
        *self.hook.write().unwrap() = Arc::new(hook);
    }

    fn report(&self, call: Call) -> Result {
        let hook = self.hook.read().unwrap().clone();
        hook(call)
    }
}

pub fn fault() -> Error {
    Error::device("an injected fault".to_owned())
}

#[allow(unsafe_code, reason = "it hands the driver's unsafe calls on")]
impl Driver for Rigged {
    fn name(&self) -> String {
        self.emulator.name()
    }

    fn warp_sponges(&self) -> usize {
        self.emulator.warp_sponges()
    }

    fn allocate(&self, bytes: usize) -> Result<u64> {
        self.report(Call::Allocate).and_then(|()| self.emulator.allocate(bytes))
    }

    fn free(&self, address: u64) {
        self.emulator.free(address);
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<NonNull<[u8]>> {
        self.report(Call::Allocate).and_then(|()| self.emulator.allocate_pinned(bytes))
    }

    unsafe fn free_pinned(&self, memory: NonNull<[u8]>) {
        // SAFETY: the terms are the same.
        unsafe { self.emulator.free_pinned(memory) }
    }

    unsafe fn submit(&self, stream: usize, command: Command) -> Result {
        self.report(match &command {
            Command::Launch(launch) => Call::Launch { kernel: launch.name, count: launch.count },
            Command::Zero { .. } => Call::Wipe,
            _ => Call::Copy,
        })?;
        // SAFETY: the terms are the same.
        unsafe { self.emulator.submit(stream, command) }
    }

    fn synchronize(&self, stream: usize) -> Result {
        self.emulator.synchronize(stream).and(self.report(Call::Synchronize))
    }
}
