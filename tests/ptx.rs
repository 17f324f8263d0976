//! Checks on the compiled kernels, for what neither the emulator nor a right answer would show.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::process::Command;

/// The name and the PTX of every module, the probes too.
const MODULES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/modules.rs"));

/// Kernels that may use local memory, each with its reason. Nothing wipes that memory, so none may handle a secret.
const EXPLAINED_SPILLS: [(&str, &str); 1] =
    [("probes::Hashes for", "a probe, whose message lengths differ from lane to lane")];

/// Ends an instruction whose result is public, whatever it was made from.
const DECLASSIFY: &str = "// declassify";

/// The name and the instructions and labels of each kernel of a module.
fn kernels(ptx: &str) -> impl Iterator<Item = (&str, Vec<&str>)> {
    ptx.split(".visible .entry ").skip(1).map(|kernel| {
        let lines = kernel
            .lines()
            .map(|line| if line.ends_with(DECLASSIFY) { line.trim() } else { line.split("//").next().unwrap().trim() })
            // The compiler wraps the taking of a high word in a scope of its own.
            .map(|line| line.strip_prefix("{ .reg .b32 tmp; ").map_or(line, |inner| inner.trim_end_matches(" }")))
            .filter(|line| (line.ends_with([';', ':']) || line.ends_with(DECLASSIFY)) && !line.starts_with('.'));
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
/// It follows the set of secret registers along every path, until no label is reached with a new one.
fn leaks<'a>(code: &[&'a str]) -> BTreeSet<&'a str> {
    let (mut at_label, mut leaks) = (HashMap::<&str, HashSet<&str>>::new(), BTreeSet::new());
    loop {
        let (known, mut secret) = (at_label.clone(), HashSet::new());
        for &line in code {
            if let Some(label) = line.strip_suffix(':') {
                secret.extend(at_label.get(label).into_iter().flatten());
                continue;
            }
            let any_secret = |text: &str| registers(text).iter().any(|register| secret.contains(register));
            let (opcode, operands) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            let is_any = |starts: &[&str]| starts.iter().any(|start| opcode.starts_with(start));
            let address = operands.split(['[', ']']).nth(1).unwrap_or_default();
            if any_secret(address) || (is_any(&["@", "div.", "rem.", "brx."]) && any_secret(line)) {
                leaks.insert(line);
            }
            let separator = if operands.trim().starts_with('{') { '}' } else { ',' };
            if let Some(label) = operands.split_whitespace().last().filter(|word| word.starts_with("$L")) {
                at_label.entry(label.trim_end_matches(';')).or_default().extend(&secret);
                if is_any(&["bra"]) {
                    secret.clear();
                }
            } else if let Some((written, read)) =
                operands.split_once(separator).filter(|_| !is_any(&["st.", "red.", "wmma.store"]))
            {
                let is_loaded = is_any(&["ld.", "wmma.load"]) && !is_any(&["ld.param", "ld.const"]);
                if (any_secret(read) || is_loaded) && !line.ends_with(DECLASSIFY) {
                    secret.extend(registers(written));
                } else if !is_any(&["@"]) {
                    registers(written).iter().for_each(|register| _ = secret.remove(register));
                }
            }
        }
        if at_label == known {
            return leaks;
        }
    }
}

#[test]
fn the_barrier_canary_has_one_barrier() {
    assert_eq!(probe("BarrierCanary").iter().filter(|line| line.starts_with("bar.")).count(), 1);
}

#[test]
fn a_masked_select_does_not_become_a_secret_address() {
    let canary = probe("SelectCanary");
    assert_eq!(canary.iter().filter(|line| line.starts_with("ld.global")).count(), 3);
    assert_eq!(leaks(&canary), BTreeSet::new());
    assert_ne!(leaks(&probe("UnmaskedSelectCanary")), BTreeSet::new());
}

#[test]
fn a_secret_is_followed_round_a_loop_and_forgotten_when_overwritten() {
    let mut code = ["$L__1:", "st.shared.u32 [%r1], %r2;", "ld.shared.u32 %r1, [%r2];", "nop;", "@%p1 bra $L__1;"];
    assert_eq!(leaks(&code), [code[1]].into());
    code[3] = "mov.b32 %r1, 0;";
    assert_eq!(leaks(&code), BTreeSet::new());
    code[3] = "setp.eq.b32 %p1, %r1, 0;";
    assert!(leaks(&code).contains(code[4]));
}

#[test]
fn no_kernel_lets_data_reach_an_address_or_a_branch() {
    assert!(product_kernels().count() > 0);
    for (name, code) in product_kernels() {
        if name.starts_with("variable-time-products::") {
            assert_ne!(leaks(&code), BTreeSet::new(), "{name}");
        } else {
            assert_eq!(leaks(&code), BTreeSet::new(), "{name}");
        }
    }
}

#[test]
fn each_leaky_canary_is_found() {
    for name in ["SecretBranchCanary", "SecretAddressCanary", "SecretBankCanary", "SecretDivisorCanary"] {
        assert_ne!(leaks(&probe(name)), BTreeSet::new(), "{name}");
    }
}

/// Not even by a public number: the host works out a reciprocal for each of those.
#[test]
fn no_kernel_divides() {
    let divides = |code: &[&str]| {
        code.iter()
            .flat_map(|line| line.split_whitespace())
            .any(|word| word.starts_with("div.") || word.starts_with("rem."))
    };
    assert!(divides(&probe("SecretDivisorCanary")));
    for (name, code) in product_kernels() {
        assert!(!divides(&code), "{name}");
    }
}

/// A public key decides its matrix or its a, and whether it is refused. CTRU's f and LAC's shuffle may need another try.
#[test]
fn only_public_keys_and_retries_are_declassified() {
    let marks = |code: &[&str]| code.iter().filter(|line| line.ends_with(DECLASSIFY)).count();
    let kernels: BTreeSet<(String, usize)> =
        product_kernels().map(|(name, code)| (name, marks(&code))).filter(|&(_, words)| words > 0).collect();
    // ρ has eight words, and there are two copies of each hash.
    let expected = [
        (&["ml-kem-512", "ml-kem-768", "ml-kem-1024"][..], &[("IndependentHashes", 16), ("EncryptEach", 1)][..]),
        (&["ctru-768", "cntr-768"], &[("Keygen", 1)]),
        (&["lac128", "lac192", "lac256"], &[("Uniform", 9), ("Shuffle", 1), ("Encrypt", 1)]),
    ];
    let names = expected.iter().flat_map(|(sets, names)| {
        sets.iter().flat_map(|set| names.iter().map(move |&(name, words)| (format!("{set}::{name}"), words)))
    });
    assert_eq!(kernels, names.collect());
}

/// ptxas 13.0 has turned high(a · x) · b into high(a · b) · x, where the product was of 64 bits.
#[test]
fn no_kernel_takes_the_high_word_of_a_long_product() {
    let offenders = |code: &[&str]| {
        let products: Vec<_> =
            code.iter().filter(|line| line.starts_with("mul.lo.s64")).map(|line| registers(line)[0]).collect();
        let unpacked = code.iter().filter(|line| line.contains("mov.b64 {tmp,"));
        unpacked.filter(|line| products.contains(&registers(line)[1])).count()
    };
    assert_eq!(offenders(&["mul.lo.s64 %rd3, %rd1, %rd2;", "mov.b64 {tmp, %r1}, %rd3;"]), 1);
    for (name, code) in product_kernels() {
        assert_eq!(offenders(&code), 0, "{name}");
    }
}

#[test]
fn each_method_has_the_instructions_of_its_paper() {
    let wmma = |sums: &str| {
        [
            "wmma.load.a.".to_owned(),
            "wmma.load.b.".into(),
            "wmma.store.d.".into(),
            format!("wmma.mma.sync.aligned.row.col.m16n16k16.{sums}"),
        ]
    };
    for (kernel, instructions) in [
        ("stored-products::WmmaHalf", wmma("f32.f32").to_vec()),
        ("stored-products::WmmaByte", wmma("s32.s8.s8.s32").to_vec()),
        ("integer-products::SchoolbookDp2a", vec!["dp2a.lo.".into(), "dp2a.hi.".into()]),
        ("integer-products::SchoolbookDp4a", vec!["dp4a.".into()]),
        ("fused-products::FusedFixed", vec!["mma.sync.".into()]),
        ("ctru-768::DecryptCrt", ["mul.lo.s32", "cvt.s32.s16", "mad.lo.s32", "shr.s32"].map(String::from).to_vec()),
        ("ctru-768::Decrypt", vec!["mma.sync.".into()]),
        ("ml-kem-768::EncryptFixed", vec!["mma.sync.".into()]),
        ("common::HashPublicKey", vec!["shfl.sync.".into()]),
    ] {
        let (_, code) = product_kernels().find(|(name, _)| name == kernel).unwrap();
        for instruction in instructions {
            assert!(code.iter().any(|line| line.starts_with(&instruction)), "{kernel} has no {instruction}");
        }
    }
    let mut integer_code =
        product_kernels().filter(|(name, _)| name.starts_with("integer-")).flat_map(|(_, code)| code);
    assert!(!integer_code.any(|line| line.contains("mma.")));
}

#[test]
fn every_product_but_the_transform_is_on_the_tensor_cores() {
    let has_mma = |code: &[&str]| code.iter().any(|line| line.starts_with("mma.sync"));
    let users: Vec<String> = product_kernels().filter(|(_, code)| has_mma(code)).map(|(name, _)| name).collect();
    for set in ["lightsaber", "saber", "firesaber", "lightsable", "sable", "firesable", "florete", "espada"] {
        for kernel in ["KeygenProduct", "EncryptEach", "EncryptFixed", "Decrypt"] {
            assert!(users.contains(&format!("{set}::{kernel}")), "{set}::{kernel}");
        }
    }
    for set in ["frodokem-640-shake", "efrodokem-976-shake", "frodokem-1344-shake", "frodo-ii", "tensorfro"] {
        for kernel in ["KeygenProduct", "EncryptEach", "EncryptFixed", "MaskMessage", "Decrypt"] {
            assert!(users.contains(&format!("{set}::{kernel}")), "{set}::{kernel}");
        }
    }
    for set in ["ntruhps2048509", "ntruhps2048677", "ntruhps4096821", "ntruhrss701", "lac128", "lac192", "lac256"] {
        for kernel in ["Keygen", "Encrypt", "Decrypt"] {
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
            let label = format!("{module}::{kernel} for {target}");
            let explained = EXPLAINED_SPILLS.iter().any(|(start, _)| label.starts_with(start));
            if usage != "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads" && !explained {
                spills.push(format!("{label}: {usage}"));
            }
        }
    }
    assert!(spills.is_empty(), "{spills:#?}");
}
