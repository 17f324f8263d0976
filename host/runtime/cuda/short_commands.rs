//! Turning short copies and wipes into kernels. A kernel has done one before the copy engine would have started, and it
//! can join a graph.

use tensorkem_device::codec::copy::{CopyBytes, ZeroBytes};

use crate::runtime::Global;
use crate::runtime::driver::{Command, Launch};

/// The most bytes that kernels copy in one direction for one chunk.
const SHORT_COPIES: usize = 256 << 10;

/// The most bytes that a kernel zeroes. Beyond that, how soon the command starts no longer matters.
const SHORT_ZEROING: usize = 16 << 20;

/// Replaces the short ones among a chunk's `commands`. Copies to and from the host are replaced only if kernels
/// `reach_pinned_memory` at the host's own addresses.
pub fn replace_by_kernels(commands: &mut [Command], reach_pinned_memory: bool) {
    // A lone wipe gains nothing, and as a kernel it would wait while another thread compiles a module.
    if commands.len() == 1 {
        return;
    }
    let (mut uploaded, mut downloaded) = (0, 0);
    for command in &*commands {
        match *command {
            Command::Upload { bytes, .. } => uploaded += bytes,
            Command::Download { bytes, .. } => downloaded += bytes,
            _ => {}
        }
    }
    let [uploads, downloads] = [uploaded, downloaded].map(|bytes| reach_pinned_memory && bytes <= SHORT_COPIES);
    let copy =
        |from: u64, to: u64, bytes| Launch::new(CopyBytes { from: Global::new(from), to: Global::new(to) }, bytes);
    for command in commands {
        *command = Command::Launch(match *command {
            Command::Upload { from, to, bytes: bytes @ 1.., is_mapped: true } if uploads => {
                copy(from.expose_provenance() as u64, to, bytes)
            }
            Command::Download { from, to, bytes: bytes @ 1.., is_mapped: true } if downloads => {
                copy(from, to.expose_provenance() as u64, bytes)
            }
            Command::Copy { from, to, bytes: bytes @ 1..=SHORT_COPIES } => copy(from, to, bytes),
            Command::Zero { at, bytes: bytes @ 1..=SHORT_ZEROING }
                if at.is_multiple_of(ZeroBytes::ALIGNMENT as u64) =>
            {
                Launch::new(ZeroBytes { at: Global::new(at) }, bytes)
            }
            _ => continue,
        });
    }
}
