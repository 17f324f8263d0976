//! The emulator must catch each kind of faulty kernel that it claims to.

use std::sync::Arc;

use tensorkem_device::arch::*;

use crate::runtime::Runtime;
use crate::runtime::emulator::Emulator;
use crate::tests::transform;
use crate::{Error, Result};

/// Two warps that run a function of their input and output, which have a word for each thread.
#[derive(Clone, Copy)]
struct Body(fn(Global<u32>, Global<u32>), Global<u32>, Global<u32>);

impl PartialEq for Body {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::fn_addr_eq(self.0, other.0) && (self.1, self.2) == (other.1, other.2)
    }
}

impl Kernel for Body {
    const THREADS: usize = 2 * WARP;
    const RECORDS_PER_BLOCK: usize = 1;
    const SHARED_BYTES: usize = 8192;

    fn run(self, _count: usize) {
        self.0(self.1, self.2);
    }
}

impl Exported for Body {
    const MODULE: &'static str = "none";
    const NAME: &'static str = "Body";
}

fn run(emulator: &Arc<Emulator>, body: fn(Global<u32>, Global<u32>)) -> Result<Vec<u8>> {
    let words: Vec<u8> = (0..64u32).flat_map(u32::to_le_bytes).collect();
    transform(&Runtime::new(vec![emulator.clone()], 1 << 20), (&words, 256), 256, |commands, from, to| {
        commands.launch(Body(body, from.get(0), to.get(0)));
    })
}

#[track_caller]
fn assert_fault(expected: &str, body: fn(Global<u32>, Global<u32>)) {
    match run(&Arc::default(), body) {
        Err(Error::Device { message: fault }) => {
            assert!(fault.contains(expected) && fault.contains("kernel Body"), "{fault}")
        }
        other => panic!("expected `{expected}`, got {other:?}"),
    }
}

fn shared(index: usize) -> Shared<u32> {
    Shared::base().at(index)
}

#[test]
fn a_sound_kernel_runs() {
    let reversed = run(&Arc::default(), |input, output| {
        shared(thread()).store(input.at(thread()).load());
        sync_block();
        output.at(thread()).store(shared(63 - thread()).load());
    });
    assert_eq!(reversed.unwrap(), (0..64u32).rev().flat_map(u32::to_le_bytes).collect::<Vec<_>>());
}

#[test]
fn stray_addresses_are_faults() {
    assert_fault("out of bounds in device memory", |input, _| _ = input.at(1 << 20).load());
    assert_fault("out of bounds in shared memory", |_, _| shared(2048).store(0));
    assert_fault("misaligned", |input, _| _ = input.at(1).cast::<[u32; 2]>().load());
    assert_fault("host/tests/runtime/emulator.rs", |_, _| shared(0).cast::<u8>().at(1).cast::<u16>().store(0));
}

#[test]
fn reading_what_nothing_wrote_is_a_fault() {
    assert_fault("unwritten shared memory", |_, _| _ = shared(0).load());
    assert_fault("unwritten device memory", |_, output| _ = output.load());
}

#[test]
fn races_in_device_memory_are_faults() {
    assert_fault("second write", |_, output| output.store(0));
    assert_fault("that the same launch wrote", |_, output| {
        output.at(thread()).store(0);
        output.at(thread()).load();
    });
}

#[test]
fn races_in_shared_memory_are_faults() {
    assert_fault("race: write", |_, _| shared(0).store(0));
    // Lanes wait for each other at this collective, but it does not order their memory accesses.
    assert_fault("race: read", |_, _| {
        shared(thread()).store(0);
        or_across_warp(0);
        shared(thread() ^ 1).load();
    });
    assert_fault("race: read", |_, _| {
        shared(thread()).store(0);
        sync_warp();
        shared(lane()).load();
    });
    assert_fault("race: write", |_, _| {
        shared(thread()).store(0);
        sync_block();
        shared(0).load();
        sync_warp();
        if thread() == 63 {
            shared(0).store(1);
        }
    });
}

#[test]
fn divergent_collectives_are_faults() {
    assert_fault("divergent collective", |_, _| (0..lane() % 2).for_each(|_| sync_warp()));
    assert_fault("divergent barrier", |_, _| (0..warp()).for_each(|_| sync_block()));
}

#[test]
fn bank_conflicts_are_counted() {
    let extra_passes = |body| {
        let emulator = Arc::<Emulator>::default();
        let counts = emulator.count_bank_conflicts(|| _ = run(&emulator, body));
        counts[0].1.actual - counts[0].1.fewest
    };
    assert_eq!(extra_passes(|_, _| shared(thread()).store(0)), 0);
    assert_eq!(extra_passes(|_, _| shared(4 * thread()).cast().store([0; 4])), 0);
    assert_eq!(extra_passes(|_, _| shared(2 * thread()).store(0)), 2);
    assert_eq!(extra_passes(|_, _| shared(32 * thread()).store(0)), 2 * 31);
}
