//! Lifting a kernel's limit on registers, for an assembler that spills where ours does not.

const ENTRY: &str = ".visible .entry ";

/// A module that holds only `kernel`, with as many registers as its block leaves room for. `None` if `ptx` lacks it.
pub fn alone_with_most_registers(ptx: &str, kernel: &str) -> Option<String> {
    let mut parts = ptx.split(ENTRY);
    let declarations = parts.next()?;
    let text = parts.find(|text| text.split_once('(').is_some_and(|(name, _)| name == kernel))?;
    // `build.rs` ends each signature with `.maxntid THREADS .maxnreg REGISTERS`.
    let (signature, body) = text.split_once('{')?;
    let (signature, _) = signature.split_once(" .maxnreg ")?;
    let threads: usize = signature.rsplit_once(".maxntid ")?.1.parse().ok()?;
    // A multiprocessor has four files of 16,384 registers, deals a block's warps among them, and gives out eights.
    let registers = (16_384 / (threads.div_ceil(4 * 32) * 32) / 8 * 8).min(255);
    Some(format!("{declarations}{ENTRY}{signature} .maxnreg {registers}\n{{{body}"))
}
