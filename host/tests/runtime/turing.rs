//! What stands in for the instructions that Turing lacks.

use std::array::from_fn;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rayon::prelude::*;
use tensorkem_device::arch::hosted::Collective;
use tensorkem_device::arch::{Operands, WARP};

use crate::AnyScheme;
use crate::runtime::cuda::turing::{REPLACEMENT, for_turing};
use crate::runtime::cuda::{Cuda, modules};
use crate::runtime::emulator::warp;
use crate::tests::engine_on;
use crate::tests::support::{QUICKEST_OF_EACH_FAMILY, random};

type Lanes = [u32; WARP];

/// A warp's registers by name. One that has not been written holds random bits, in one lane only if they are `sparse`.
struct Registers<'a> {
    written: HashMap<&'a str, Lanes>,
    sparse: Option<usize>,
}

impl<'a> Registers<'a> {
    fn get(&self, name: &str) -> Lanes {
        let bits: Lanes = bytemuck::pod_read_unaligned(&random(name, size_of::<Lanes>()));
        let initial = from_fn(|lane| if self.sparse.is_none_or(|only| only == lane) { bits[lane] } else { 0 });
        self.written.get(name).copied().unwrap_or(initial)
    }

    /// Runs one instruction. Those of sm_80 go to the emulator, and the others follow the PTX manual.
    fn run(&mut self, instruction: &'a str) -> Vec<&'a str> {
        let words: Vec<&str> = instruction.split([' ', '\t', ',', '{', '}']).filter(|word| !word.is_empty()).collect();
        let (opcode, names) = (words[0], &words[1..]);
        let values: Vec<Lanes> = names.iter().map(|name| self.get(name)).collect();
        let emulated = |outputs: usize, part: &dyn Fn(usize) -> Collective| {
            let results = warp::execute(&from_fn::<_, WARP, _>(part));
            (0..outputs).map(|output| results.map(|registers| registers[output])).collect()
        };
        let left_is_signed = opcode.contains(".s8.u8.");
        let results: Vec<Lanes> = match opcode {
            "redux.sync.or.b32" => emulated(1, &|lane| Collective::Or(values[1][lane])),
            "redux.sync.add.u32" => emulated(1, &|lane| Collective::Add(values[1][lane])),
            "shfl.sync.bfly.b32" => {
                emulated(1, &|lane| Collective::Shuffle(values[1][lane], lane ^ names[2].parse::<usize>().unwrap()))
            }
            "mov.b32" => vec![values[1]],
            "or.b32" => vec![from_fn(|lane| values[1][lane] | values[2][lane])],
            "add.u32" => vec![from_fn(|lane| values[1][lane].wrapping_add(values[2][lane]))],
            _ if opcode.starts_with("mma.sync.aligned.m16n8k32.row.col.s32.") => emulated(4, &|lane| Collective::Mma {
                operands: if left_is_signed { Operands::SignedByUnsigned } else { Operands::UnsignedBySigned },
                a: from_fn(|i| values[4 + i][lane]),
                b: from_fn(|i| values[8 + i][lane]),
                sums: from_fn(|i| values[10 + i][lane]),
            }),
            _ if opcode.starts_with("mma.sync.aligned.m8n8k16.row.col.s32.") => {
                Vec::from_iter((0..2).map(|i| small_product(left_is_signed, [values[2], values[3]], values[4 + i], i)))
            }
            _ => panic!("{instruction} is not known"),
        };
        self.written.extend(names.iter().copied().zip(results.iter().copied()));
        names[..results.len()].to_vec()
    }
}

/// Each lane's sum number `i` of `mma.m8n8k16`. Lanes 4g to 4g + 3 hold row g of A and of the sums, and column g of B.
fn small_product(left_is_signed: bool, [a, b]: [Lanes; 2], sums: Lanes, i: usize) -> Lanes {
    let terms = |words: &Lanes, group: usize, is_signed: bool| {
        let bytes = words[4 * group..][..4].iter().flat_map(|word| word.to_le_bytes());
        Vec::from_iter(bytes.map(|byte| if is_signed { i32::from(byte as i8) } else { byte.into() }))
    };
    from_fn(|lane| {
        let (row, column) = (terms(&a, lane / 4, left_is_signed), terms(&b, 2 * (lane % 4) + i, !left_is_signed));
        sums[lane].wrapping_add_signed(row.iter().zip(column).map(|(a, b)| a * b).sum())
    })
}

/// What some instructions leave in the registers that the `original` writes, and what that leaves there.
fn both_results(original: &str, replacement: &str) -> [Vec<Lanes>; 2] {
    // The or of 32 random words would be all ones, whatever was left out.
    let sparse = original.contains("redux.sync.or").then_some(original.len() % WARP);
    let [mut expected, mut actual] = [(); 2].map(|()| Registers { written: HashMap::new(), sparse });
    let outputs = expected.run(original.trim().trim_end_matches(';'));
    for instruction in replacement.split_terminator(';') {
        actual.run(instruction);
    }
    [actual, expected].map(|registers| outputs.iter().map(|name| registers.get(name)).collect())
}

#[test]
fn every_replacement_gives_what_the_emulator_makes_of_the_original() {
    let mut opcodes = BTreeSet::new();
    for (module, _) in modules::MODULES {
        let ptx = modules::ptx(module).unwrap();
        for (original, replacement) in ptx.lines().filter_map(|line| line.split_once(REPLACEMENT)) {
            let [actual, expected] = both_results(original, replacement);
            assert_eq!(actual, expected, "{module}: {original}");
            if opcodes.insert(original.split_whitespace().next().unwrap().to_owned()) {
                let [without_the_first, _] = both_results(original, replacement.split_once(';').unwrap().1);
                assert_ne!(without_the_first, expected);
            }
        }
        assert!(["redux.", "m16n8k32", "sm_80"].iter().all(|later| !for_turing(&ptx).contains(later)), "{module}");
    }
    assert_eq!(opcodes.len(), 4, "{opcodes:?}");
}

mod a_later_gpu_passes_the_self_tests_with_the_replacements {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn cuda() {
        QUICKEST_OF_EACH_FAMILY.into_par_iter().for_each(|name| {
            let engine = engine_on(vec![Arc::new(Cuda::open(0).unwrap().with_kernels_for_turing())], 1 << 30);
            let scheme: AnyScheme = name.parse().unwrap();
            scheme.methods().iter().for_each(|&method| engine.with_method(method).selftest(scheme).unwrap());
        });
    }
}
