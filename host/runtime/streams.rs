//! The streams of a device, which its callers take turns at. Each keeps device memory and pinned memory of its own from
//! call to call, up to an equal share of the limit on working memory.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

use super::buffer::DeviceBuffer;
use super::command_list::Usage;
use super::driver::{Command, Driver, STREAMS};
use super::error::Result;
use super::host_copy::wipe_on_host;
use super::lock::lock;
use super::pages::Pages;

/// What a plan needs of a stream.
#[derive(Clone, Copy, Default)]
pub struct Footprint {
    pub device: Usage,
    pub pinned: Usage,
}

impl Footprint {
    /// The bytes of whichever memory it needs more of.
    pub fn largest(self) -> usize {
        self.device.total().max(self.pinned.total())
    }
}

pub struct Stream {
    driver: Arc<dyn Driver>,
    /// Its number, for the driver.
    index: usize,
    pub device: Option<DeviceBuffer>,
    pub pinned: Option<Pages>,
    /// What the latest call may have written.
    dirty: Footprint,
    progress: Progress,
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    /// The stream is idle, and the device's memory holds no secret.
    Clean,
    /// The stream will leave no secret.
    Wiping,
    Dirty,
}

impl Stream {
    /// Grows the stream's memory, by doubling so that it seldom has to, but never past `limit`.
    pub fn reserve(&mut self, footprint: Footprint, limit: usize) -> Result {
        let grown = |usage: Usage| usage.total().next_power_of_two().min(limit);
        let [device, pinned] = self.held_bytes();
        let wanted = |held: usize, usage: Usage| if held < usage.total() { grown(usage) } else { held };
        self.grow([wanted(device, footprint.device), wanted(pinned, footprint.pinned)])?;
        self.dirty = footprint;
        Ok(())
    }

    /// Its device memory and its pinned memory.
    fn held_bytes(&self) -> [usize; 2] {
        [self.device.as_ref().map_or(0, |buffer| buffer.bytes), self.pinned.as_ref().map_or(0, |buffer| buffer.len())]
    }

    /// The old memory goes first, so that the two are never held together.
    fn grow(&mut self, [device, pinned]: [usize; 2]) -> Result {
        self.wipe_device()?;
        if self.held_bytes()[0] < device {
            self.device = None;
            self.device = Some(DeviceBuffer::new(&self.driver, device)?);
        }
        if self.held_bytes()[1] < pinned {
            self.pinned = None;
            self.pinned = Some(Pages::pinned(&self.driver, pinned)?);
        }
        Ok(())
    }

    /// Frees its memory.
    pub fn release(&mut self) -> Result {
        self.wipe_device().map(|()| (self.device, self.pinned, self.dirty) = Default::default())
    }

    /// # Safety
    /// As for [`Driver::submit`].
    pub unsafe fn submit(&mut self, commands: Vec<Command>) -> Result {
        self.progress = Progress::Dirty;
        // SAFETY: the terms are the same.
        unsafe { self.driver.submit(self.index, commands) }
    }

    /// The command that wipes the device's secrets, if there can be any.
    pub fn wiping(&self) -> Option<Command> {
        let (at, bytes) = (self.device.as_ref()?.address, self.dirty.device.secret);
        (bytes > 0).then_some(Command::Zero { at, bytes })
    }

    /// Notes that [`wiping`](Self::wiping) has been queued, after all that writes a secret.
    pub fn expect_wiped(&mut self) {
        self.progress = Progress::Wiping;
    }

    /// Waits for the stream, asleep or else spinning.
    pub fn wait(&mut self, sleeps: bool) -> Result {
        if sleeps {
            self.driver.sleep_until_idle(self.index);
        }
        self.synchronize()
    }

    /// A wipe counts only once this has succeeded.
    fn synchronize(&mut self) -> Result {
        let outcome = self.driver.synchronize(self.index);
        let is_wiped = outcome.is_ok() && self.progress != Progress::Dirty;
        self.progress = if is_wiped { Progress::Clean } else { Progress::Dirty };
        outcome
    }

    /// Leaves the stream idle and the device's memory free of secrets, or else still knows that it is not.
    pub fn wipe_device(&mut self) -> Result {
        if self.progress == Progress::Clean {
            return Ok(());
        }
        // SAFETY: the command touches no host memory.
        let queued = self.wiping().map_or(Ok(()), |command| unsafe { self.submit(vec![command]) });
        queued.map(|()| self.expect_wiped()).and(self.synchronize())
    }

    /// Ends a call. The first wait may only report the fault that ended it. If the second fails too, the wiping is
    /// tried again before the stream is next used or freed.
    fn settle(&mut self) {
        let _ = self.wipe_device().or_else(|_| self.wipe_device());
        let bytes = std::mem::take(&mut self.dirty.pinned).secret;
        if let Some(buffer) = &mut self.pinned {
            wipe_on_host(&mut buffer[..bytes]);
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.wipe_device();
    }
}

pub struct StreamPool {
    queue: Mutex<Queue>,
    changed: Condvar,
}

/// Callers are served in the order in which they came, so that one who loops cannot starve the others.
struct Queue {
    idle: Vec<Stream>,
    next_ticket: u64,
    serving: u64,
}

impl StreamPool {
    pub fn new(driver: &Arc<dyn Driver>) -> Self {
        let (dirty, progress) = (Footprint::default(), Progress::Clean);
        let stream = |index| Stream { driver: driver.clone(), index, device: None, pinned: None, dirty, progress };
        let queue = Queue { idle: (0..STREAMS).map(stream).collect(), next_ticket: 0, serving: 0 };
        Self { queue: Mutex::new(queue), changed: Condvar::new() }
    }

    /// The device memory and the pinned memory of the idle streams.
    #[cfg(test)]
    pub fn held_bytes(&self) -> [usize; 2] {
        let streams = &lock(&self.queue).idle;
        [0, 1].map(|memory| streams.iter().map(|stream| stream.held_bytes()[memory]).sum())
    }

    /// Waits for one stream, and takes up to `most` if more are idle.
    pub fn lease(&self, most: usize) -> Lease<'_> {
        let mut queue = lock(&self.queue);
        let ticket = queue.next_ticket;
        queue.next_ticket += 1;
        let waited = self.changed.wait_while(queue, |queue| queue.serving != ticket || queue.idle.is_empty());
        let mut queue = waited.unwrap_or_else(PoisonError::into_inner);
        queue.serving += 1;
        self.changed.notify_all();
        let kept = queue.idle.len().saturating_sub(most);
        Lease { pool: self, streams: queue.idle.split_off(kept) }
    }
}

/// Streams on loan. Dropping it waits for them and wipes them, however the call ended.
pub struct Lease<'a> {
    pool: &'a StreamPool,
    pub streams: Vec<Stream>,
}

impl Lease<'_> {
    /// Grows each stream to the size of the largest.
    pub fn level(mut self) -> Result {
        let largest =
            [0, 1].map(|memory| self.streams.iter().map(|stream| stream.held_bytes()[memory]).max().unwrap_or(0));
        self.streams.iter_mut().try_for_each(|stream| stream.grow(largest))
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.streams.iter_mut().for_each(Stream::settle);
        lock(&self.pool.queue).idle.append(&mut self.streams);
        self.pool.changed.notify_all();
    }
}
