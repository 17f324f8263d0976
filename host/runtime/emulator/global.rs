//! Emulated device memory. An address is an allocation's number and an offset, so a stray one lands nowhere.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Fault;

const OFFSET_BITS: u32 = 36;

struct Allocation {
    bytes: Vec<u8>,
    /// For each byte: [`UNWRITTEN`], [`WRITTEN`] or [`JUST_WRITTEN`].
    states: Vec<u8>,
}

const UNWRITTEN: u8 = 0;
const WRITTEN: u8 = 1;
/// Written by the command that is running.
const JUST_WRITTEN: u8 = 2;

#[derive(Default)]
pub struct GlobalMemory {
    allocations: BTreeMap<u64, Allocation>,
    last_number: u64,
    just_written: Vec<(u64, usize)>,
}

impl GlobalMemory {
    pub fn allocate(&mut self, bytes: usize) -> Option<u64> {
        if bytes as u64 >> OFFSET_BITS != 0 {
            return None;
        }
        self.last_number += 1;
        let zeroed = || bytemuck::try_zeroed_vec(bytes).ok();
        self.allocations.insert(self.last_number, Allocation { bytes: zeroed()?, states: zeroed()? });
        Some(self.last_number << OFFSET_BITS)
    }

    pub fn free(&mut self, address: u64) {
        self.allocations.remove(&(address >> OFFSET_BITS));
    }

    pub fn end_of_allocation(&self, address: u64) -> Option<u64> {
        let number = address >> OFFSET_BITS;
        Some((number << OFFSET_BITS) + self.allocations.get(&number)?.bytes.len() as u64).filter(|&end| address < end)
    }

    #[cfg(test)]
    pub fn allocation_sizes(&self) -> Vec<usize> {
        self.allocations.values().map(|allocation| allocation.bytes.len()).collect()
    }

    /// Makes what the last command wrote readable.
    pub fn begin_command(&mut self) {
        for (address, bytes) in std::mem::take(&mut self.just_written) {
            if let Ok((allocation, range)) = self.locate(address, bytes) {
                allocation.states[range].fill(WRITTEN);
            }
        }
    }

    pub fn read(&mut self, address: u64, bytes: usize) -> Result<&[u8], Fault> {
        let (allocation, range) = self.locate(address, bytes)?;
        match allocation.states[range.clone()].iter().find(|&&state| state != WRITTEN) {
            None => Ok(&allocation.bytes[range]),
            Some(&UNWRITTEN) => Err(format!("read of unwritten device memory at {address:#x}")),
            Some(_) => Err(Self::read_too_early(address)),
        }
    }

    fn read_too_early(address: u64) -> Fault {
        format!("read of device memory at {address:#x} that the same launch wrote")
    }

    /// Up to 16 bytes. Those never written read as a NaN or a large integer, which spoils any sum that they enter.
    pub fn read_padded(&mut self, address: u64, bytes: usize) -> Result<[u8; 16], Fault> {
        let (allocation, range) = self.locate(address, bytes)?;
        let mut read = [0x7f; 16];
        for (byte, place) in read.iter_mut().zip(range) {
            match allocation.states[place] {
                UNWRITTEN => {}
                WRITTEN => *byte = allocation.bytes[place],
                _ => return Err(Self::read_too_early(address)),
            }
        }
        Ok(read)
    }

    /// An atomic change, which any number of threads may make to a number that an earlier command wrote.
    pub fn update(&mut self, address: u64, bytes: usize, change: &dyn Fn(u64) -> u64) -> Result<(), Fault> {
        let number = self.read(address, bytes)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte));
        let (allocation, range) = self.locate(address, bytes)?;
        allocation.bytes[range].copy_from_slice(&change(number).to_le_bytes()[..bytes]);
        Ok(())
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        let (allocation, range) = self.locate(address, bytes.len())?;
        if allocation.states[range.clone()].contains(&JUST_WRITTEN) {
            return Err(format!("second write to device memory at {address:#x} in one launch"));
        }
        allocation.bytes[range.clone()].copy_from_slice(bytes);
        allocation.states[range].fill(JUST_WRITTEN);
        self.just_written.push((address, bytes.len()));
        Ok(())
    }

    fn locate(&mut self, address: u64, bytes: usize) -> Result<(&mut Allocation, Range<usize>), Fault> {
        let offset = (address % (1 << OFFSET_BITS)) as usize;
        match self.allocations.get_mut(&(address >> OFFSET_BITS)) {
            Some(allocation) if offset + bytes <= allocation.bytes.len() => Ok((allocation, offset..offset + bytes)),
            _ => Err(format!("{bytes} bytes at {address:#x} are out of bounds in device memory")),
        }
    }
}
