//! The rows of one allocation. A table grows by adding segments, so no key ever moves.

use std::ops::Range;
use std::sync::{PoisonError, RwLock, RwLockWriteGuard};

use super::RowFormat;
use crate::runtime::buffer::DeviceBuffer;
use crate::runtime::devices::Runtime;
use crate::runtime::error::Result;
use crate::runtime::fork::ProcessBound;
use crate::runtime::host_copy::wipe_on_host;
use crate::runtime::place::Place;
use crate::runtime::storage::Storage;
use crate::runtime::view::Source;

pub struct Segment {
    format: RowFormat,
    pub rows: usize,
    /// The keys alone. They have a lock of their own, so that writing many holds up no call on a device.
    on_host: RwLock<Storage>,
    on_devices: ProcessBound<Vec<DeviceBuffer>>,
}

impl Segment {
    /// So many `rows` of zeros, on the host and on each device of the `runtime`.
    pub fn new(runtime: Option<&Runtime>, format: RowFormat, rows: usize) -> Result<Self> {
        let zeroed_on = |device: &Runtime| {
            let buffer = DeviceBuffer::new(device.first_driver()?, rows.saturating_mul(format.row_bytes))?;
            buffer.zero(&[whole(&buffer)]).map(|()| buffer)
        };
        let devices = runtime.map_or(Ok(Vec::new()), Runtime::each_device)?;
        let on_devices = ProcessBound::new(devices.iter().map(zeroed_on).collect::<Result<_>>()?);
        let mut on_host = Storage::empty(Place::Host, format.secret);
        on_host.resize(None, rows.saturating_mul(format.key_bytes))?;
        Ok(Self { format, rows, on_host: RwLock::new(on_host), on_devices })
    }

    #[inline]
    pub fn address(&self, device: usize, number: usize) -> u64 {
        self.on_devices[device].address + (number * self.format.row_bytes) as u64
    }

    /// The rows on `device`, if there is one, and the keys on the host.
    pub fn rows_and_keys(&mut self, device: usize) -> (Option<Source<'_>>, &mut [u8]) {
        let rows = self.on_devices.get(device).map(|buffer| Source::Device { buffer, offset: 0, len: buffer.bytes });
        (rows, self.on_host.get_mut().unwrap_or_else(PoisonError::into_inner).host_bytes_mut())
    }

    pub fn copy_key(&self, number: usize) -> Storage {
        let keys = self.on_host.read().unwrap_or_else(PoisonError::into_inner);
        Storage::from_vec(keys.host_bytes()[self.key_range(number..number + 1)].to_vec(), self.format.secret)
    }

    /// Writes the host's copy of one key.
    pub fn write_key(&self, number: usize, key: &[u8]) {
        self.lock_keys().host_bytes_mut()[self.key_range(number..number + 1)].copy_from_slice(key);
    }

    /// Zeroes these runs of rows in every memory, if they are secret.
    pub fn wipe(&self, runs: &[Range<usize>]) {
        if !self.format.secret {
            return;
        }
        runs.iter().for_each(|run| wipe_on_host(&mut self.lock_keys().host_bytes_mut()[self.key_range(run.clone())]));
        let row_bytes = self.format.row_bytes;
        let ranges: Vec<_> = runs.iter().map(|run| run.start * row_bytes..run.end * row_bytes).collect();
        self.on_devices.iter().for_each(|buffer| buffer.wipe(&ranges));
    }

    fn key_range(&self, rows: Range<usize>) -> Range<usize> {
        rows.start * self.format.key_bytes..rows.end * self.format.key_bytes
    }

    fn lock_keys(&self) -> RwLockWriteGuard<'_, Storage> {
        self.on_host.write().unwrap_or_else(PoisonError::into_inner)
    }
}

fn whole(buffer: &DeviceBuffer) -> Range<usize> {
    0..buffer.bytes
}

impl Drop for Segment {
    /// The host's copy wipes itself. A forked child leaves the devices alone, since their rows are the parent's.
    fn drop(&mut self) {
        if let (true, Ok(buffers)) = (self.format.secret, self.on_devices.usable()) {
            buffers.iter().for_each(|buffer| buffer.wipe(&[whole(buffer)]));
        }
    }
}
