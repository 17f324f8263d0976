//! One chunk's work, written down by a launch plan before any of it runs.

use tensorkem_device::arch::Exported;
use tensorkem_device::hash::coins::{ExpandCoins, Generator, ShortCoins};
use tensorkem_device::hash::{Sponges, ThreadsPerSponge};
use tensorkem_device::kem::copy_rows::CopyRows;

use super::driver::{Command, Launch};
use super::sponge_limits::SpongeLimits;
use super::{Global, Records, Rows};

/// Every allocation within a stream starts on a cache line of its own.
pub const ALIGNMENT: usize = 256;

/// The bytes of a stream's memory that are in use. Secrets come first, so that one command wipes them all.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub secret: usize,
    pub public: usize,
}

impl Usage {
    pub fn total(self) -> usize {
        self.secret + self.public
    }
}

/// Hands out parts of a stream's memory, as offsets.
#[derive(Default)]
pub struct Arena {
    /// Where the public part starts.
    boundary: usize,
    pub used: Usage,
}

impl Arena {
    /// An arena for a plan that is known to use this much.
    pub fn fitting(usage: Usage) -> Self {
        Self { boundary: usage.secret, used: Usage::default() }
    }

    pub fn take(&mut self, bytes: usize, secret: bool) -> usize {
        let (start, used) = if secret { (0, &mut self.used.secret) } else { (self.boundary, &mut self.used.public) };
        let offset = start + *used;
        *used += bytes.next_multiple_of(ALIGNMENT);
        offset
    }
}

/// The commands of one chunk, in order, and the scratch space that they use.
///
/// A launch plan writes to it. The runtime also runs each plan on an empty chunk to learn how much space it needs, so the
/// space that a plan asks for may depend on the [`capacity`](Self::capacity) and not on the [`count`](Self::count).
pub struct CommandList {
    /// Records in this chunk.
    count: usize,
    /// Records in the largest chunk. Space is laid out for that many, so that it stays put from chunk to chunk.
    capacity: usize,
    sponge_limits: SpongeLimits,
    base: Global<u8>,
    pub(super) arena: Arena,
    pub(super) list: Vec<Command>,
    pub(super) verdicts: Option<Global<u8>>,
    /// The launch that expands fresh coins, and its place among the commands.
    fresh_coins: Option<(ExpandCoins, usize)>,
    pub(super) repetition: Option<Repetition>,
}

/// The commands from some place on, which run again for as long as they leave work undone.
#[derive(Clone, Copy)]
pub struct Repetition {
    /// The place of the first.
    pub start: usize,
    /// How much they have left undone.
    pub unfinished: Global<u32>,
}

impl CommandList {
    pub(super) fn new(
        count: usize,
        capacity: usize,
        sponge_limits: SpongeLimits,
        base: Global<u8>,
        arena: Arena,
    ) -> Self {
        Self {
            count,
            capacity,
            sponge_limits,
            base,
            arena,
            list: Vec::new(),
            verdicts: None,
            fresh_coins: None,
            repetition: None,
        }
    }

    /// Records in this chunk. Space must be asked for by [`capacity`](Self::capacity) instead.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Records in the largest chunk.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Launches `kernel` on the chunk's records, after the launches before it.
    pub fn launch(&mut self, kernel: impl Exported) {
        self.launch_over(self.count, kernel);
    }

    /// Launches a kernel whose records are not the chunk's.
    pub fn launch_over(&mut self, count: usize, kernel: impl Exported) {
        self.list.push(Command::Launch(Launch::new(kernel, count)));
    }

    /// Lets the launches that `plan` writes run, one after another, while the launch just before them does. Neither
    /// side may touch what the other writes. Later commands wait for both.
    pub fn beside_last_launch<T>(&mut self, plan: impl FnOnce(&mut Self) -> T) -> T {
        assert!(matches!(self.list.last(), Some(Command::Launch(last)) if !last.is_beside), "it follows a launch");
        let (first, outcome) = (self.list.len(), plan(self));
        for command in &mut self.list[first..] {
            let Command::Launch(launch) = command else { panic!("only launches run side by side") };
            launch.is_beside = true;
        }
        outcome
    }

    /// Launches a hashing kernel on the chunk's records, in whichever way is faster for so many.
    pub fn hash<K>(&mut self, kernel: K)
    where
        Sponges<K>: Exported,
    {
        self.hash_over(self.count, kernel);
    }

    /// The same for a kernel whose records are not the chunk's.
    pub fn hash_over<K>(&mut self, count: usize, kernel: K)
    where
        Sponges<K>: Exported,
    {
        self.launch_over(count, Sponges { kernel, threads: self.threads_per_sponge(count) });
    }

    /// The choice that finishes so many sponges soonest.
    pub fn threads_per_sponge(&self, sponges: usize) -> ThreadsPerSponge {
        self.sponge_limits.threads_per_sponge(sponges)
    }

    /// How many sponges a launch can have and still leave most of the device idle.
    pub fn idle_sponges(&self) -> usize {
        self.sponge_limits.pairs
    }

    /// Has all that is written from here on run again until it leaves zero at `unfinished`. The host must wait and look each
    /// time, so once should nearly always be enough.
    pub fn repeat_until_zero(&mut self, unfinished: Global<u32>) {
        self.keep_coins();
        self.repetition = Some(Repetition { start: self.list.len(), unfinished });
    }

    /// Fresh coins of this length for each record.
    pub(super) fn expand_coins(&mut self, generator: Generator, record_bytes: usize) -> Records {
        let record_bytes = record_bytes.next_multiple_of(8);
        let coins = self.secret_scratch(record_bytes);
        let kernel = ExpandCoins { generator, coins: coins.get(0), record_bytes };
        self.fresh_coins = Some((kernel, self.list.len()));
        self.hash(kernel);
        coins
    }

    /// If `coins` are fresh, withdraws the launch that expands them, and leaves that to a kernel of the plan's own.
    #[must_use = "nothing else writes the coins now"]
    pub fn take_over(&mut self, coins: Records) -> ShortCoins {
        let fresh = self.fresh_coins.take_if(|(kernel, _)| kernel.coins.address() == coins.get::<u8>(0).address());
        let Some((ExpandCoins { generator, .. }, place)) = fresh else { return ShortCoins::given(coins) };
        self.list.remove(place);
        ShortCoins { records: coins, generator, is_pending: true }
    }

    /// Keeps the launch that expands fresh coins, for a plan that hands only a part of them to another.
    pub fn keep_coins(&mut self) {
        self.fresh_coins = None;
    }

    /// Brings public `bytes` that never change to the device.
    pub fn constant(&mut self, bytes: &'static [u8]) -> Global<u8> {
        let to = self.public_space(bytes.len());
        self.upload(bytes.as_ptr(), to, bytes.len(), false);
        to
    }

    /// Space for each record, end to end, that is wiped before the call returns.
    pub fn secret_scratch(&mut self, record_bytes: usize) -> Records {
        self.scratch(record_bytes, true)
    }

    /// [`secret_scratch`](Self::secret_scratch) or, if `repeated`, one such record for all.
    pub fn secret_records(&mut self, record_bytes: usize, repeated: bool) -> Records {
        if repeated { Records::repeat(self.secret_space(record_bytes)) } else { self.secret_scratch(record_bytes) }
    }

    /// How many of `records` differ in this chunk.
    pub fn distinct(&self, records: Records) -> usize {
        if records.is_repeated() { 1 } else { self.count }
    }

    /// Space for the whole chunk, that is wiped before the call returns.
    pub fn secret_space(&mut self, bytes: usize) -> Global<u8> {
        self.reserve(bytes, true)
    }

    /// Space for each record, end to end, that is not wiped.
    pub fn public_scratch(&mut self, record_bytes: usize) -> Records {
        self.scratch(record_bytes, false)
    }

    /// Space for the whole chunk, that is not wiped.
    pub fn public_space(&mut self, bytes: usize) -> Global<u8> {
        self.reserve(bytes, false)
    }

    /// A byte for each record, which a kernel must set: zero for a valid record. The runtime reports the others.
    pub fn verdicts(&mut self) -> Global<u8> {
        let verdicts = self.verdicts.unwrap_or_else(|| self.public_scratch(1).get(0));
        *self.verdicts.insert(verdicts)
    }

    /// Whether an earlier step has asked for the [`verdicts`](Self::verdicts), and so writes them.
    pub fn has_verdicts(&self) -> bool {
        self.verdicts.is_some()
    }

    /// Zeroes the verdicts in whole words, for kernels that only set bits in them.
    pub fn clear_verdicts(&mut self) {
        let verdicts = self.verdicts();
        self.zero(verdicts, self.count.next_multiple_of(4));
    }

    /// Writes zeros, after the launches before it.
    pub fn zero(&mut self, at: Global<u8>, bytes: usize) {
        self.list.push(Command::Zero { at: at.address(), bytes });
    }

    /// Copies the chunk's records, which lie end to end.
    pub fn copy(&mut self, from: Records, to: Records, record_bytes: usize) {
        let [from, to] = [from, to].map(|records| records.get::<u8>(0).address());
        self.list.push(Command::Copy { from, to, bytes: self.count * record_bytes });
    }

    /// Copies `bytes` of each of the chunk's records, which may be scattered. See [`CopyRows::new`] for their alignment.
    pub fn copy_rows(&mut self, from: impl Into<Rows>, to: impl Into<Rows>, bytes: usize) {
        if bytes > 0 {
            let kernel = CopyRows::new(from.into(), to.into(), bytes);
            self.launch_over(self.count * kernel.words(), kernel);
        }
    }

    /// The first `bytes` of each row, a fixed distance apart. They are copied to scratch space if they are scattered.
    pub fn gather(&mut self, rows: Rows, bytes: usize, secret: bool) -> Records {
        rows.as_records().unwrap_or_else(|| {
            let gathered = self.scratch(bytes, secret);
            self.copy_rows(rows, gathered, bytes);
            gathered
        })
    }

    pub(super) fn upload(&mut self, from: *const u8, to: Global<u8>, bytes: usize, is_mapped: bool) {
        self.list.extend((bytes > 0).then_some(Command::Upload { from, to: to.address(), bytes, is_mapped }));
    }

    /// Space for each record, end to end, that is wiped if it is `secret`.
    pub fn scratch(&mut self, record_bytes: usize, secret: bool) -> Records {
        Records::new(self.reserve(self.capacity * record_bytes, secret), record_bytes)
    }

    pub(super) fn reserve(&mut self, bytes: usize, secret: bool) -> Global<u8> {
        self.base.at(self.arena.take(bytes, secret))
    }
}
