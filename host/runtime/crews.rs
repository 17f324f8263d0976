//! Choosing how many threads work on each sponge of a launch.

use tensorkem_device::hash::Crew;

/// The most sponges in a launch that finish soonest with a warp each, and with two threads each.
#[derive(Clone, Copy)]
pub struct Crews {
    pub warps: usize,
    pub pairs: usize,
}

impl Crews {
    /// The same crew for any launch.
    pub fn always(crew: Crew) -> Self {
        let most = |candidate: Crew| if crew == candidate { usize::MAX } else { 0 };
        Self { warps: most(Crew::Warp), pairs: most(Crew::Pair) }
    }

    /// For a chunk of `records`, which shares its GPU with others so that `in_flight` are on it in all.
    pub fn share(self, records: usize, in_flight: usize) -> Self {
        let [warps, pairs] = [self.warps, self.pairs].map(|most| most.saturating_mul(records) / in_flight);
        Self { warps, pairs }
    }

    pub fn for_sponges(self, count: usize) -> Crew {
        match count {
            _ if count <= self.warps => Crew::Warp,
            _ if count <= self.pairs => Crew::Pair,
            _ => Crew::Thread,
        }
    }
}
