//! Records that stay on every device of a runtime from call to call.

use super::Global;
use super::command_list::ALIGNMENT;
use super::storage::Storage;

/// Rows of one length. They are wiped when the table is dropped, if they are secret.
pub struct Table {
    /// The copy that the CPU reads.
    pub(super) on_host: Storage,
    /// A copy on each device, followed there by the table's expansion.
    pub(super) on_devices: Vec<Storage>,
}

impl Table {
    /// All the rows, end to end.
    pub fn bytes(&self) -> &[u8] {
        self.on_host.host_bytes()
    }

    /// An empty table has no address.
    pub(super) fn rows_on(&self, device: usize) -> Global<u8> {
        self.on_devices[device].source().on_device().unwrap_or_default()
    }

    pub(super) fn expansion_on(&self, device: usize) -> Global<u8> {
        self.rows_on(device).at(expansion_offset(self.bytes().len()))
    }
}

pub(super) fn expansion_offset(row_bytes: usize) -> usize {
    row_bytes.next_multiple_of(ALIGNMENT)
}
