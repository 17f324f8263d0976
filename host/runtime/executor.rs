//! Handing a batch to whichever back end an engine has.

use rayon::ThreadPool;

use super::{Columns, Extent, Pass, ProcessBound, Records, Runtime, cpu};
use crate::Result;

pub enum Executor {
    /// A pool of its own, since rayon's global one panics if it cannot start.
    Cpu(ProcessBound<ThreadPool>),
    Device(Runtime),
}

impl Executor {
    /// Runs `plan` on each chunk of the batch or, on the CPU, `reference` on each record. Returns the index of each
    /// record that is refused, with the cause that `reference` gave or that `explain` finds in the kernel's verdict.
    pub fn run<const I: usize, const O: usize, Cause: Send>(
        &self,
        extent: Extent,
        (inputs, outputs): Columns<'_, '_, I, O>,
        plan: impl Fn(&mut Pass, [Records; I], [Records; O]),
        reference: impl Fn([&[u8]; I], [&mut [u8]; O]) -> Result<(), Cause> + Sync,
        explain: impl Fn(usize, u8) -> Result<Cause>,
    ) -> Result<Vec<(usize, Cause)>> {
        match self {
            Self::Cpu(pool) => cpu::run(pool, extent.count, inputs, outputs, reference),
            Self::Device(runtime) => {
                let verdicts = runtime.run(extent, inputs, outputs, plan)?;
                verdicts.into_iter().map(|(index, verdict)| Ok((index, explain(index, verdict)?))).collect()
            }
        }
    }

    /// [`run`](Self::run), for work that refuses no record.
    pub fn run_all<const I: usize, const O: usize>(
        &self,
        extent: Extent,
        columns: Columns<'_, '_, I, O>,
        plan: impl Fn(&mut Pass, [Records; I], [Records; O]),
        reference: impl Fn([&[u8]; I], [&mut [u8]; O]) + Sync,
    ) -> Result {
        let accept = |inputs: [&[u8]; I], outputs: [&mut [u8]; O]| {
            reference(inputs, outputs);
            Ok(())
        };
        self.run(extent, columns, plan, accept, |_, _| Ok(())).map(drop)
    }
}
