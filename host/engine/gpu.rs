//! An operation on a GPU, or on the emulator: its launch plan, and then the search for records of zeros.

use tensorkem_device::kem::key_checks::{self, RefuseZeros};

use super::operation::{Column, MOST_OUTPUTS, Operation, ZeroCheck};
use super::refusal::{Refusal, Refusals};
use crate::data::{Error, Result};
use crate::runtime::{Absence, Argument, Chunking, CommandList, Input, Output, Records, Runtime};

/// The verdict on a record of zeros is this plus the number of its column. Lower ones are the operation's own.
const FIRST_ZERO_VERDICT: u8 = 0x80;

pub fn run(
    runtime: &Runtime,
    operation: &Operation,
    count: usize,
    chunking: Chunking,
    arguments: &[Argument<'_>],
    outputs: &mut [Output<'_>],
) -> Result<Refusals> {
    let input = |(argument, &Column { bytes, secret, .. })| Input { argument, record_bytes: bytes, secret };
    let inputs: Vec<Input<'_>> = arguments.iter().zip(&operation.inputs).map(input).collect();
    let plan = |commands: &mut CommandList, from: &[Records], to: &[Records]| {
        (operation.plan)(commands, from, to);
        // A later verdict replaces an earlier one, and the first column's is the one to report.
        for input in (0..from.len()).rev() {
            plan_zero_check(commands, operation, input, from[input], to);
        }
    };
    let verdicts = runtime.run(count, chunking, &inputs, outputs, &plan)?;
    let explained = verdicts.into_iter().map(|(index, verdict)| {
        let unknown = || Error::device(format!("record {index} came back with the unknown verdict {verdict}"));
        explain(operation, verdict).map(|refusal| (index, refusal)).ok_or_else(unknown)
    });
    explained.collect::<Result<_>>().map(Refusals)
}

fn explain(operation: &Operation, verdict: u8) -> Option<Refusal> {
    if let Some(absence) = [Absence::NoSuchKey, Absence::UsedUp].into_iter().find(|&absence| absence as u8 == verdict) {
        return Some(absence.into());
    }
    match verdict.checked_sub(FIRST_ZERO_VERDICT) {
        Some(input) => Some(operation.inputs.get(usize::from(input))?.zero_check?.refusal),
        None => (operation.explain)(verdict),
    }
}

fn plan_zero_check(commands: &mut CommandList, operation: &Operation, input: usize, records: Records, to: &[Records]) {
    let Column { bytes, zero_check: Some(ZeroCheck { public_at, .. }), .. } = operation.inputs[input] else { return };
    let mut outputs = [key_checks::Column::default(); MOST_OUTPUTS];
    for (output, (&records, column)) in outputs.iter_mut().zip(to.iter().zip(&operation.outputs)) {
        *output = key_checks::Column { records, bytes: column.bytes };
    }
    let keeps_verdicts = commands.has_verdicts();
    let kernel = RefuseZeros {
        checked: key_checks::Column { records, bytes },
        public_words: records.field(public_at.unwrap_or(0)),
        has_public_word: public_at.is_some(),
        outputs,
        verdicts: commands.verdicts(),
        keeps_verdicts,
        refusal: FIRST_ZERO_VERDICT + input as u8,
    };
    // One record that serves the whole chunk is looked at once, if the others' verdicts need no writing.
    commands.launch_over(if keeps_verdicts { commands.distinct(records) } else { commands.count() }, kernel);
}
