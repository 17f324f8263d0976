//! A device whose calls a test can watch, hold up or fail, and whose memory it can read back.

use std::collections::{BTreeMap, HashMap};
use std::mem::take;
use std::ptr::NonNull;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, RwLock};

use crate::runtime::{self, Command, Driver, Error, SPARE_STREAM, SpongeLimits};
use crate::{Backend, Engine};

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Allocate { bytes: usize },
    Copy,
    Wipe,
    Launch { kernel: &'static str, count: u32 },
    Synchronize,
    WaitForOwner { stream: usize },
}

type Hook = Arc<dyn Fn(Call) -> Result + Send + Sync>;

pub struct Rigged {
    device: Arc<dyn Driver>,
    hook: RwLock<Hook>,
    /// If faults are deferred, that of each stream which has one. Such a stream runs nothing until it is reported.
    deferred: Mutex<Option<HashMap<usize, Error>>>,
    audit: Option<Mutex<Audit>>,
}

/// The address and length of every allocation, and what those that were freed held at that moment.
#[derive(Default)]
struct Audit {
    device: BTreeMap<u64, usize>,
    pinned: BTreeMap<usize, usize>,
    freed_device: Vec<Vec<u8>>,
    freed_pinned: Vec<Vec<u8>>,
}

impl Rigged {
    fn open(backend: Backend, audit: Option<Mutex<Audit>>) -> Arc<Self> {
        let device = if backend == Backend::Cuda { runtime::open_cuda(0) } else { runtime::open_emulator() };
        let hook: Hook = Arc::new(|_| Ok(()));
        Arc::new(Self { device: device.unwrap(), hook: RwLock::new(hook), deferred: Mutex::default(), audit })
    }

    pub fn new() -> Arc<Self> {
        Self::open(Backend::Emulator, None)
    }

    /// A device whose new memory is zeroed, so that its [`remains`](Self::remains) are all of our making.
    pub fn audited(backend: Backend) -> Arc<Self> {
        Self::open(backend, Some(Mutex::default()))
    }

    pub fn with_engine(working_memory: usize) -> (Arc<Self>, Engine) {
        let rigged = Self::new();
        (rigged.clone(), rigged.engine(working_memory))
    }

    /// A new engine, with pools of its own.
    pub fn engine(self: &Arc<Self>, working_memory: usize) -> Engine {
        super::engine_on(vec![self.clone()], working_memory)
    }

    /// Has `hook` see every later call. An error of its own takes the place of the call's.
    pub fn on_call(&self, hook: impl Fn(Call) -> Result + Send + Sync + 'static) {
        *self.hook.write().unwrap() = Arc::new(hook);
    }

    /// Has each call that is `wanted` say that it has begun, and then wait until the sender is dropped.
    pub fn stall(&self, wanted: fn(Call) -> bool) -> (Receiver<()>, Sender<()>) {
        let ((begin, begun), (hold, held)) = (channel(), channel());
        let held = Mutex::new(held);
        self.on_call(move |call| {
            if wanted(call) {
                let _ = (begin.send(()), held.lock().unwrap().recv());
            }
            Ok(())
        });
        (begun, hold)
    }

    /// Has a command that fails seem to be queued, as on a GPU: the error comes when its stream is synchronised.
    pub fn defer_faults(&self) {
        *self.deferred.lock().unwrap() = Some(HashMap::new());
    }

    /// What every allocation of device or pinned memory holds, and what each held that was freed since the last call.
    pub fn remains(&self) -> Vec<Vec<u8>> {
        self.remains_by_memory().concat()
    }

    /// Those in device memory, and those in pinned memory.
    pub fn remains_by_memory(&self) -> [Vec<Vec<u8>>; 2] {
        let mut audit = self.audit.as_ref().unwrap().lock().unwrap();
        let (mut device, mut pinned) = (take(&mut audit.freed_device), take(&mut audit.freed_pinned));
        device.extend(audit.device.iter().map(|(&address, &bytes)| self.read_device(address, bytes)));
        pinned.extend(audit.pinned.iter().map(|(&address, &bytes)| read_pinned(address, bytes)));
        [device, pinned]
    }

    pub fn live_allocations(&self) -> usize {
        let audit = self.audit.as_ref().unwrap().lock().unwrap();
        audit.device.len() + audit.pinned.len()
    }

    fn note(&self, change: impl FnOnce(&mut Audit)) {
        if let Some(audit) = &self.audit {
            change(&mut audit.lock().unwrap());
        }
    }

    fn report(&self, call: Call) -> Result {
        let hook = self.hook.read().unwrap().clone();
        hook(call)
    }

    /// Whether the command is to run. One whose fault is deferred is not, nor are those after it.
    fn admits(&self, stream: usize, command: &Command) -> Result<bool> {
        let outcome = self.report(match command {
            Command::Launch(launch) => Call::Launch { kernel: launch.name, count: launch.count },
            Command::Zero { .. } => Call::Wipe,
            _ => Call::Copy,
        });
        match (self.deferred.lock().unwrap().as_mut(), outcome) {
            (Some(faults), _) if faults.contains_key(&stream) => Ok(false),
            (Some(faults), Err(error)) => {
                faults.insert(stream, error);
                Ok(false)
            }
            (_, outcome) => outcome.map(|()| true),
        }
    }

    fn read_device(&self, from: u64, bytes: usize) -> Vec<u8> {
        let mut contents = vec![0; bytes];
        self.run_unseen(Command::Download { from, to: contents.as_mut_ptr(), bytes, is_mapped: false });
        contents
    }

    #[allow(unsafe_code, reason = "it calls the driver")]
    fn run_unseen(&self, command: Command) {
        // SAFETY: the stream is synchronised at once.
        unsafe { self.device.submit(SPARE_STREAM, vec![command]) }.and(self.device.synchronize(SPARE_STREAM)).unwrap();
    }
}

#[allow(unsafe_code, reason = "it reads the driver's memory")]
fn read_pinned(address: usize, bytes: usize) -> Vec<u8> {
    // SAFETY: the allocation is live, and tests read it only while no call is running.
    unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address), bytes) }.to_vec()
}

pub fn fault() -> Error {
    Error::Device("an injected fault".to_owned())
}

#[allow(unsafe_code, reason = "it hands the driver's unsafe calls on")]
impl Driver for Rigged {
    fn name(&self) -> String {
        self.device.name()
    }

    fn sponge_limits(&self) -> SpongeLimits {
        self.device.sponge_limits()
    }

    fn allocate(&self, bytes: usize) -> Result<u64> {
        let address = self.report(Call::Allocate { bytes }).and_then(|()| self.device.allocate(bytes))?;
        self.note(|audit| {
            self.run_unseen(Command::Zero { at: address, bytes });
            audit.device.insert(address, bytes);
        });
        Ok(address)
    }

    fn free(&self, address: u64) {
        self.note(|audit| audit.freed_device.push(self.read_device(address, audit.device.remove(&address).unwrap())));
        self.device.free(address);
    }

    fn end_of_allocation(&self, address: u64) -> std::result::Result<u64, String> {
        self.device.end_of_allocation(address)
    }

    unsafe fn pin(&self, memory: NonNull<[u8]>) -> Result {
        // SAFETY: the terms are the same.
        self.report(Call::Allocate { bytes: memory.len() }).and_then(|()| unsafe { self.device.pin(memory) })?;
        self.note(|audit| _ = audit.pinned.insert(memory.as_ptr().expose_provenance(), memory.len()));
        Ok(())
    }

    fn unpin(&self, memory: NonNull<[u8]>) {
        let address = memory.as_ptr().addr();
        self.note(|audit| audit.freed_pinned.push(read_pinned(address, audit.pinned.remove(&address).unwrap())));
        self.device.unpin(memory);
    }

    unsafe fn synchronize_external(&self, handle: usize) -> Result {
        // SAFETY: the terms are the same.
        self.report(Call::WaitForOwner { stream: handle })
            .and_then(|()| unsafe { self.device.synchronize_external(handle) })
    }

    fn synchronize_all_external(&self) -> Result {
        self.device.synchronize_all_external()
    }

    unsafe fn submit(&self, stream: usize, commands: Vec<Command>) -> Result {
        let mut admitted = Vec::new();
        let outcome = commands.into_iter().try_for_each(|command| {
            self.admits(stream, &command).map(|is_admitted| admitted.extend(is_admitted.then_some(command)))
        });
        // SAFETY: the terms are the same.
        unsafe { self.device.submit(stream, admitted) }.and(outcome)
    }

    fn synchronize(&self, stream: usize) -> Result {
        let deferred = self.deferred.lock().unwrap().as_mut().and_then(|faults| faults.remove(&stream));
        self.device.synchronize(stream).and(self.report(Call::Synchronize)).and(deferred.map_or(Ok(()), Err))
    }
}
