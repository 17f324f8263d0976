//! Runs a launch one block at a time. Each thread is a coroutine that yields at every collective instruction.

use std::cell::{Cell, RefCell};
use std::mem::{discriminant, take};
use std::ptr;
use std::rc::Rc;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};
use tensorkem_device::arch::hosted::{Collective, Machine, Site, Space, with_machine};
use tensorkem_device::arch::{Vector, WARP};

use super::global::GlobalMemory;
use super::shared::{BankCount, SharedMemory};
use super::{Fault, Report, warp};
use crate::runtime::driver::Launch;

const STACK_BYTES: usize = 256 << 10;

/// Threads hand over their operands through the [`Processor`], since copying them at each switch takes longer than the
/// switch does.
type Thread = Coroutine<(), (), (), DefaultStack>;

/// What the running thread sees.
struct Processor {
    launch: Launch,
    global: RefCell<GlobalMemory>,
    shared: RefCell<SharedMemory>,
    block: Cell<usize>,
    thread: Cell<usize>,
    trace: Cell<u64>,
    yielders: Vec<Cell<*const Yielder<(), ()>>>,
    /// The collective at which each lane of the running warp waits, and its site.
    instructions: RefCell<[Collective; WARP]>,
    sites: [Cell<Option<Site>>; WARP],
    /// What the warp's last collective gave each lane.
    results: RefCell<[Vector; WARP]>,
    /// Why the running thread has stopped for good.
    fault: RefCell<Option<Fault>>,
}

/// Runs every block of `launch`.
pub fn run_all(
    launch: Launch,
    memory: &mut GlobalMemory,
    stacks: &mut Vec<DefaultStack>,
    count_conflicts: bool,
) -> Result<Report, Fault> {
    while stacks.len() < launch.threads {
        stacks.push(DefaultStack::new(STACK_BYTES).map_err(|error| format!("no stack for a thread: {error}"))?);
    }
    let processor = Rc::new(Processor {
        global: RefCell::new(take(memory)),
        shared: RefCell::new(SharedMemory::new(0, 0, false)),
        block: Cell::new(0),
        thread: Cell::new(0),
        trace: Cell::new(0),
        yielders: vec![Cell::new(ptr::null()); launch.threads],
        instructions: RefCell::new([Collective::SyncWarp; WARP]),
        sites: Default::default(),
        results: RefCell::default(),
        fault: RefCell::default(),
        launch,
    });
    let (launch, mut banks) = (&processor.launch, BankCount::default());
    let outcome = with_machine(&*processor, || {
        (0..launch.blocks).try_for_each(|block| {
            processor.block.set(block);
            processor.shared.replace(SharedMemory::new(launch.shared_bytes, launch.threads / WARP, count_conflicts));
            let mut threads: Vec<Thread> =
                stacks.drain(..launch.threads).map(|stack| spawn(&processor, stack)).collect();
            let outcome = processor.run_block(&mut threads, &mut banks);
            stacks.extend(threads.into_iter().map(reclaim));
            outcome.map_err(|fault| format!("kernel {}, block {block}: {fault}", launch.name))
        })
    });
    *memory = processor.global.take();
    outcome.map(|()| Report { banks, trace: processor.trace.get() })
}

fn spawn(processor: &Rc<Processor>, stack: DefaultStack) -> Thread {
    let processor = Rc::as_ptr(processor);
    Coroutine::with_stack(stack, move |yielder, ()| {
        // SAFETY: `run_all` holds the processor until it has reclaimed every thread.
        let processor = unsafe { &*processor };
        processor.yielders[processor.thread.get()].set(yielder);
        processor.launch.arguments.run_thread(processor.launch.count);
    })
}

fn reclaim(mut thread: Thread) -> DefaultStack {
    // SAFETY: a thread that a fault left unfinished holds only `Copy` values, so there is nothing to drop.
    unsafe { thread.force_reset() };
    thread.into_stack()
}

impl Processor {
    fn run_block(&self, threads: &mut [Thread], banks: &mut BankCount) -> Result<(), Fault> {
        loop {
            let warps = threads.chunks_mut(WARP).enumerate();
            let stops = warps.map(|(warp, lanes)| self.run_warp(warp, lanes, banks)).collect::<Result<Vec<_>, _>>()?;
            if let Some(site) =
                stops.iter().flatten().find(|&site| stops.iter().any(|stop| stop.as_ref() != Some(site)))
            {
                return Err(format!("divergent barrier: not every warp reached {site}"));
            }
            if stops[0].is_none() {
                return if self.shared.borrow().is_wiped() {
                    Ok(())
                } else {
                    Err("shared memory was not wiped".into())
                };
            }
            self.shared.borrow_mut().sync_block();
        }
    }

    /// Runs a warp to its next block-wide barrier, whose site it returns, or to its end.
    fn run_warp(&self, warp: usize, lanes: &mut [Thread], banks: &mut BankCount) -> Result<Option<Site>, Fault> {
        loop {
            for (lane, thread) in lanes.iter_mut().enumerate() {
                self.thread.set(warp * WARP + lane);
                self.sites[lane].set(None);
                thread.resume(());
                if self.sites[lane].get().is_none() {
                    self.fault.take().map_or(Ok(()), Err)?;
                }
            }
            self.shared.borrow_mut().count_conflicts(banks);
            let Some(site) = self.sites.iter().find_map(Cell::get) else { return Ok(None) };
            let instructions = self.instructions.borrow();
            let together =
                self.sites.iter().all(|other| other.get().is_some_and(|other| ptr::eq(other, site) || other == site))
                    && instructions.iter().all(|other| discriminant(other) == discriminant(&instructions[0]));
            match instructions[0] {
                _ if !together => {
                    return Err(format!("divergent collective: not every lane of warp {warp} reached {site}"));
                }
                Collective::SyncBlock => return Ok(Some(site)),
                Collective::SyncWarp => self.shared.borrow_mut().sync_warp(warp),
                _ => *self.results.borrow_mut() = warp::execute(&*instructions),
            }
        }
    }

    /// It is inlined because the CPU mispredicts the return from every call that is open during a switch.
    #[inline(always)]
    fn pause(&self) {
        // SAFETY: the running thread stored its yielder when it started, and that lives on its own stack.
        unsafe { &*self.yielders[self.thread.get()].get() }.suspend(());
    }

    /// Adds an event to the trace. Each step is one-to-one in the digest and in the word, so no single change is lost.
    fn note(&self, site: Option<Site>, operand: u64) {
        let place = site.map_or(0, |site| u64::from(site.line()) << 32 | u64::from(site.column()) << 16);
        let mix = |digest: u64, word: u64| (digest ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
        self.trace.set(mix(mix(self.trace.get(), place | self.thread.get() as u64), operand));
    }

    /// Does a memory access. A fault stops the thread for good.
    fn access(&self, address: u64, bytes: usize, site: Site, access: impl FnOnce() -> Result<Vector, Fault>) -> Vector {
        self.note(Some(site), address);
        let aligned = address & (bytes as u64 - 1) == 0;
        let outcome = if aligned { access() } else { Err(format!("{bytes} bytes at {address:#x} are misaligned")) };
        outcome.unwrap_or_else(|fault| {
            self.fault.replace(Some(format!("thread {}, {site}: {fault}", self.thread.get())));
            drop(fault);
            self.pause();
            unreachable!("a thread is not resumed after a fault")
        })
    }
}

impl Machine for Processor {
    fn thread(&self) -> usize {
        self.thread.get()
    }

    fn block(&self) -> usize {
        self.block.get()
    }

    fn load(&self, space: Space, address: u64, bytes: usize, site: Site) -> Vector {
        let to_registers = |bytes: &[u8]| {
            let bits = bytes.iter().rfold(0u128, |bits, &byte| bits << 8 | u128::from(byte));
            [0, 32, 64, 96].map(|shift| (bits >> shift) as u32)
        };
        self.access(address, bytes, site, || match space {
            Space::Global => self.global.borrow_mut().read(address, bytes).map(to_registers),
            Space::Padded => self.global.borrow_mut().read_padded(address, bytes).map(|bytes| to_registers(&bytes)),
            Space::Shared => self.shared.borrow_mut().read(self.thread(), address, bytes, site).map(to_registers),
        })
    }

    fn store(&self, space: Space, address: u64, bytes: usize, value: Vector, site: Site) {
        let words = value.map(u32::to_le_bytes);
        let stored = &words.as_flattened()[..bytes];
        self.access(address, bytes, site, || {
            match space {
                Space::Global | Space::Padded => self.global.borrow_mut().write(address, stored),
                Space::Shared => self.shared.borrow_mut().write(self.thread(), address, stored, site),
            }
            .map(|()| value)
        });
    }

    fn update(&self, address: u64, bytes: usize, change: &dyn Fn(u64) -> u64, site: Site) {
        self.access(address, bytes, site, || self.global.borrow_mut().update(address, bytes, change).map(|()| [0; 4]));
    }

    fn prefetch(&self, address: u64) {
        self.note(None, address);
    }

    fn collective(&self, instruction: Collective, site: Site) -> Vector {
        let lane = self.thread.get() % WARP;
        // A shuffle is the commonest by far, and is stored without the room that a product's operands take.
        if let Collective::Shuffle(value, source) = instruction {
            self.note(Some(site), source as u64);
            self.instructions.borrow_mut()[lane] = Collective::Shuffle(value, source);
        } else {
            self.note(Some(site), 0);
            self.instructions.borrow_mut()[lane] = instruction;
        }
        self.sites[lane].set(Some(site));
        self.pause();
        self.results.borrow()[lane]
    }
}
