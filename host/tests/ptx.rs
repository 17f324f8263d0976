//! Checks on the compiled kernels, for what neither the emulator nor a right answer would show.

use std::collections::HashSet;
use std::process::Command;

use crate::runtime::MODULES;

/// Kernels that may use local memory, each with its reason. Nothing wipes that memory, so none may handle a secret.
const EXPLAINED_SPILLS: [(&str, &str); 1] = [("Hashes", "a probe, whose message lengths differ from lane to lane")];

/// The name and the instructions of each kernel of a module.
fn kernels(ptx: &str) -> impl Iterator<Item = (&str, Vec<&str>)> {
    ptx.split(".visible .entry ").skip(1).map(|kernel| {
        let lines = kernel.lines().map(str::trim).filter(|line| line.ends_with(';') && !line.starts_with(['.', '/']));
        (kernel.split('(').next().unwrap(), lines.collect())
    })
}

fn probe(name: &str) -> Vec<&'static str> {
    let (_, ptx) = MODULES.iter().find(|(module, _)| *module == "probes").unwrap();
    kernels(ptx).find(|(kernel, _)| *kernel == name).unwrap().1
}

fn product_kernels() -> impl Iterator<Item = (String, Vec<&'static str>)> {
    let modules = MODULES.iter().filter(|(module, _)| *module != "probes");
    modules.flat_map(|(module, ptx)| kernels(ptx).map(move |(name, code)| (format!("{module}::{name}"), code)))
}

fn registers(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '%').filter(|word| word.starts_with('%')).collect()
}

/// The instructions whose address, guard or divisor depends on anything loaded from device or shared memory.
///
/// Every loaded value counts as secret, and a register is secret if any instruction anywhere can make it so.
fn leaks<'a>(code: &[&'a str]) -> Vec<&'a str> {
    let mut secret = HashSet::new();
    loop {
        let known = secret.len();
        for line in code.iter().filter(|line| !line.starts_with("st.") && !line.starts_with('@')) {
            let Some((opcode, operands)) = line.split_once(char::is_whitespace) else { continue };
            let separator = if operands.trim().starts_with('{') { '}' } else { ',' };
            let Some((written, read)) = operands.split_once(separator) else { continue };
            let loads = opcode.starts_with("ld.") && !opcode.starts_with("ld.param") && !opcode.starts_with("ld.const");
            if loads || registers(read).iter().any(|register| secret.contains(register)) {
                secret.extend(registers(written));
            }
        }
        if secret.len() == known {
            break;
        }
    }
    let is_leak = |line: &&str| {
        let exposed = match line.split_once('[') {
            _ if ["@", "div.", "rem.", "brx."].iter().any(|start| line.starts_with(start)) => line,
            Some((_, address)) => address.split(']').next().unwrap(),
            None => "",
        };
        registers(exposed).iter().any(|register| secret.contains(register))
    };
    code.iter().copied().filter(is_leak).collect()
}

#[test]
fn the_barrier_canary_has_one_barrier() {
    assert_eq!(probe("BarrierCanary").iter().filter(|line| line.starts_with("bar.")).count(), 1);
}

#[test]
fn a_masked_select_does_not_become_a_secret_address() {
    let canary = probe("SelectCanary");
    assert_eq!(canary.iter().filter(|line| line.starts_with("ld.global")).count(), 3);
    assert_eq!(leaks(&canary), [""; 0]);
    assert_ne!(leaks(&probe("UnmaskedSelectCanary")), [""; 0]);
}

#[test]
fn no_kernel_lets_data_reach_an_address_or_a_branch() {
    assert!(product_kernels().count() > 0);
    for (name, code) in product_kernels() {
        assert_eq!(leaks(&code), [""; 0], "{name}");
    }
}

#[test]
fn every_product_is_on_the_tensor_cores() {
    let has_mma = |code: &[&str]| code.iter().any(|line| line.starts_with("mma.sync"));
    let users: Vec<String> = product_kernels().filter(|(_, code)| has_mma(code)).map(|(name, _)| name).collect();
    for set in ["lightsaber", "saber", "firesaber"] {
        for kernel in ["KeygenProduct", "EncryptEach", "EncryptFixed", "Decrypt"] {
            assert!(users.contains(&format!("{set}::{kernel}")), "{set}::{kernel}");
        }
    }
}

#[test]
#[ignore = "needs ptxas"]
fn ptxas_assembles_every_module_without_spills() {
    let folder = tempfile::tempdir().unwrap();
    let mut spills = Vec::new();
    for ((module, ptx), target) in MODULES.iter().flat_map(|module| ["sm_80", "sm_90"].map(|target| (module, target))) {
        std::fs::write(folder.path().join("in.ptx"), ptx).unwrap();
        let arguments = ["--verbose", "--warning-as-error", "--gpu-name", target, "in.ptx"];
        let output = Command::new("ptxas").args(arguments).current_dir(&folder).output().expect("ptxas is on PATH");
        let report = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{module} for {target}: {report}");

        let functions: Vec<_> = report.split("Function properties for ").skip(1).collect();
        assert_eq!(functions.len(), kernels(ptx).count(), "{module} has a function that was not inlined");
        for mut lines in functions.into_iter().map(str::lines) {
            let (kernel, usage) = (lines.next().unwrap(), lines.next().unwrap().trim());
            let explained = EXPLAINED_SPILLS.iter().any(|(name, _)| *name == kernel);
            if usage != "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads" && !explained {
                spills.push(format!("{module}::{kernel} for {target}: {usage}"));
            }
        }
    }
    assert!(spills.is_empty(), "{spills:#?}");
}
