//! Gives the child of a `fork` its own copy of every pinned batch, as it gets one of ordinary memory.
//!
//! Pinned memory is kept out of a child, where any slice of it would then point at nothing. So each batch is
//! copied just before the fork, and the child moves the copy to the batch's address.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::{Mutex, MutexGuard, Once};

use super::lock::lock;

/// The address and the length of each batch.
type Batches = BTreeMap<usize, usize>;

static BATCHES: Mutex<Batches> = Mutex::new(BTreeMap::new());

thread_local! {
    /// While this thread forks: the lock that keeps every batch allocated, and the copies.
    static FORKING: RefCell<Option<(MutexGuard<'static, Batches>, Vec<Snapshot>)>> = const { RefCell::new(None) };
}

/// While this lives, every child gets a copy of the memory.
pub struct Inheritance {
    address: usize,
}

impl Inheritance {
    /// # Safety
    /// `memory` must stay mapped until the result is dropped.
    pub unsafe fn new(memory: NonNull<[u8]>) -> Self {
        static HANDLERS: Once = Once::new();
        // SAFETY: the child's handler waits for no lock, since the forking thread holds the only one that it uses.
        HANDLERS.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) });
        let address = memory.as_ptr().expose_provenance();
        lock(&BATCHES).insert(address, memory.len());
        Self { address }
    }
}

impl Drop for Inheritance {
    fn drop(&mut self) {
        lock(&BATCHES).remove(&self.address);
    }
}

/// A copy of the whole pages that hold one batch.
struct Snapshot {
    original: *mut c_void,
    /// `MAP_FAILED` if there was no memory for it.
    copy: *mut c_void,
    bytes: usize,
}

impl Snapshot {
    fn new((&address, &length): (&usize, &usize)) -> Self {
        // SAFETY: the pages are mapped, as `Inheritance::new` demands, and the copy is a new mapping of their size.
        unsafe {
            let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let (start, end) = (address / page * page, (address + length).next_multiple_of(page));
            let (original, bytes) = (ptr::with_exposed_provenance_mut(start), end - start);
            let private = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
            let copy = libc::mmap(ptr::null_mut(), bytes, libc::PROT_READ | libc::PROT_WRITE, private, -1, 0);
            if copy != libc::MAP_FAILED {
                libc::memcpy(copy, original, bytes);
            }
            Self { original, copy, bytes }
        }
    }
}

extern "C" fn before() {
    let batches = lock(&BATCHES);
    let snapshots = batches.iter().map(Snapshot::new).collect();
    FORKING.set(Some((batches, snapshots)));
}

/// The copies are not wiped here: their pages are the child's now, and it wipes each batch that it drops.
extern "C" fn in_parent() {
    let Some((_batches, snapshots)) = FORKING.take() else { return };
    for Snapshot { copy, bytes, .. } in snapshots.into_iter().filter(|snapshot| snapshot.copy != libc::MAP_FAILED) {
        // SAFETY: nothing else in this process knows the copy.
        unsafe { libc::munmap(copy, bytes) };
    }
}

extern "C" fn in_child() {
    const MESSAGE: &str = "error: out of memory for a forked process's copy of a pinned batch\n";
    let Some((mut batches, snapshots)) = FORKING.take() else { return };
    for Snapshot { original, copy, bytes } in snapshots {
        // SAFETY: the copy takes the place of pages that this process does not have, or of a neighbour's copy of them.
        unsafe {
            let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
            if copy == libc::MAP_FAILED || libc::mremap(copy, bytes, bytes, flags, original) == libc::MAP_FAILED {
                libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
                libc::_exit(1);
            }
        }
    }
    // They are ordinary memory here, which this process's own children inherit anyway.
    batches.clear();
}
