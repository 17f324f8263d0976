//! Choosing how many threads work on each sponge of a launch.

use tensorkem_device::hash::ThreadsPerSponge;

/// The most sponges in a launch that finish soonest with a warp each, and with two threads each.
#[derive(Clone, Copy)]
pub struct SpongeLimits {
    pub warps: usize,
    pub pairs: usize,
}

impl SpongeLimits {
    /// The same crew for any launch.
    pub fn always(crew: ThreadsPerSponge) -> Self {
        let most = |candidate: ThreadsPerSponge| if crew == candidate { usize::MAX } else { 0 };
        Self { warps: most(ThreadsPerSponge::Warp), pairs: most(ThreadsPerSponge::Two) }
    }

    /// For a chunk of `records`, which shares its GPU with others so that `in_flight` are on it in all.
    pub fn share(self, records: usize, in_flight: usize) -> Self {
        let [warps, pairs] = [self.warps, self.pairs].map(|most| most.saturating_mul(records) / in_flight);
        Self { warps, pairs }
    }

    pub fn for_sponges(self, count: usize) -> ThreadsPerSponge {
        match count {
            _ if count <= self.warps => ThreadsPerSponge::Warp,
            _ if count <= self.pairs => ThreadsPerSponge::Two,
            _ => ThreadsPerSponge::One,
        }
    }
}
