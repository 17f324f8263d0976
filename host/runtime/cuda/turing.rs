//! The kernels for Turing, which lacks `mma.m16n8k32` and `redux`.

/// In the PTX, this comes between such an instruction and those that replace it.
pub const REPLACEMENT: &str = "// sm_75:";

/// A module with every replacement made, an instruction to a line.
pub fn for_turing(ptx: &str) -> String {
    let replaced = |line: &str| match line.split_once(REPLACEMENT) {
        Some((_, instructions)) => instructions.replace(';', ";\n"),
        None if line == ".target sm_80" => ".target sm_75\n".to_owned(),
        None => format!("{line}\n"),
    };
    ptx.lines().map(replaced).collect()
}
