//! Copies and wipes long stretches of host memory on several threads, since one moves a fifth of what the bus can.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, LazyLock};
use std::thread;

use rayon::{ThreadPool, ThreadPoolBuilder};
use zeroize::zeroize_bytes;

use super::fork::ProcessBound;

const PIECE: usize = 1 << 16;

/// Pieces are taken from this many stretches in turn. Threads that first touch one huge page at the same time would
/// each have the kernel clear a page for it.
const STRETCHES: usize = 16;

/// Below this, waking a helper takes longer than the help saves.
const BYTES_FOR_A_HELPER: usize = 1 << 17;

/// More threads than these and the caller only wait for the memory.
const MOST_HELPERS: usize = 11;

/// They start with the first long copy. If they cannot, and in a forked child, each caller works alone.
static HELPERS: LazyLock<Option<ProcessBound<ThreadPool>>> = LazyLock::new(|| {
    let spare_cores = thread::available_parallelism().ok()?.get() - 1;
    let builder = ThreadPoolBuilder::new().num_threads(spare_cores.clamp(1, MOST_HELPERS));
    builder.thread_name(|_| "tensorkem-copy".to_owned()).build().ok().map(ProcessBound::new)
});

pub fn copy_on_host(from: &[u8], to: &mut [u8]) {
    assert_eq!(from.len(), to.len());
    share(Some(from), to);
}

pub fn wipe_on_host(bytes: &mut [u8]) {
    share(None, bytes);
}

/// The caller takes pieces too, and waits only for those that a helper has begun. A rayon scope would not do: a caller
/// that is itself a rayon worker would take up other tasks meanwhile, and one could wait for the streams that it holds.
fn share(from: Option<&[u8]>, to: &mut [u8]) {
    if to.len() < 2 * BYTES_FOR_A_HELPER {
        return match from {
            Some(from) => to.copy_from_slice(from),
            None => zeroize_bytes(to),
        };
    }
    let (taken, done) = Default::default();
    let work = Arc::new(Work { from: from.map(<[u8]>::as_ptr), to: to.as_mut_ptr(), bytes: to.len(), taken, done });
    if let Some(Ok(pool)) = HELPERS.as_ref().map(ProcessBound::usable) {
        for work in std::iter::repeat_n(work.clone(), pool.current_num_threads().min(work.bytes / BYTES_FOR_A_HELPER)) {
            pool.spawn(move || work.take_pieces());
        }
    }
    work.take_pieces();
    while work.done.load(Acquire) < work.bytes {
        thread::yield_now();
    }
}

/// Zeroes `bytes` without leaving them in this core's cache. A device that next writes them would have to take every
/// line back from that cache, which halves its rate.
#[cfg(target_arch = "x86_64")]
fn wipe_past_the_cache(bytes: &mut [u8]) {
    use std::arch::x86_64::{__m128i, _mm_setzero_si128, _mm_sfence, _mm_stream_si128};
    let (head, vectors, tail) = bytemuck::pod_align_to_mut::<u8, __m128i>(bytes);
    [head, tail].into_iter().for_each(zeroize_bytes);
    // SAFETY: each vector is aligned and ours, and the fence comes before any other access to it.
    unsafe {
        vectors.iter_mut().for_each(|vector| _mm_stream_si128(vector, _mm_setzero_si128()));
        _mm_sfence();
    }
    zeroize::optimization_barrier(vectors);
}

#[cfg(not(target_arch = "x86_64"))]
use zeroize_bytes as wipe_past_the_cache;

struct Work {
    from: Option<*const u8>,
    to: *mut u8,
    bytes: usize,
    /// The turns that have been taken.
    taken: AtomicUsize,
    /// The bytes that have been filled.
    done: AtomicUsize,
}

// SAFETY: the pointers are used only as `take_pieces` explains, which holds on any thread.
unsafe impl Send for Work {}
// SAFETY: as above.
unsafe impl Sync for Work {}

impl Work {
    fn take_pieces(&self) {
        let in_stretch = self.bytes.div_ceil(STRETCHES * PIECE);
        let turns = std::iter::repeat_with(|| self.taken.fetch_add(1, Relaxed))
            .take_while(|&turn| turn < STRETCHES * in_stretch);
        let starts = turns.map(|turn| (turn % STRETCHES * in_stretch + turn / STRETCHES) * PIECE);
        for start in starts.filter(|&start| start < self.bytes) {
            let length = PIECE.min(self.bytes - start);
            // SAFETY: no other thread has this piece, and `share` borrows both slices until every piece is done.
            unsafe {
                let to = std::slice::from_raw_parts_mut(self.to.add(start), length);
                match self.from {
                    Some(from) => to.copy_from_slice(std::slice::from_raw_parts(from.add(start), length)),
                    None => wipe_past_the_cache(to),
                }
            }
            self.done.fetch_add(length, Release);
        }
    }
}
