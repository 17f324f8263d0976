//! Constant time on a GPU: with the public inputs fixed, `ncu` counts the same for every instruction of every launch.
//!
//! Each test runs itself again under `ncu`, where it does the same launches on several inputs.

use std::process::Command;

use rayon::prelude::*;
use tensorkem_device::probes::canaries::*;
use tensorkem_device::sign::ml_dsa::Params;

use crate::memory::Host;
use crate::tests::cases::{Case, Step};
use crate::tests::schemes::ml_dsa::sign_unchecked;
use crate::tests::secrets::traces::{WITH_PUBLIC_BRANCHES, differing, first_round, public_sampler, run_canary};
use crate::tests::signing_cases::{SigningCase, SigningStep, keys_that_look_alike};
use crate::{AnyScheme, Backend, Engine, MlDsa44, MlDsa65, MlDsa87, Scheme};

const SUBJECT: &str = "TENSORKEM_TEST_PROFILED";

const METRICS: [&str; 4] = [
    "inst_executed",
    "memory_l1_wavefronts_shared",
    "memory_l2_theoretical_sectors_global",
    "smsp__branch_targets_threads_divergent",
];

/// A kernel, and each metric's total and its value at every instruction.
type Launch = (String, [String; METRICS.len()]);

/// The launches of the present test, when it is run again on `subject`, as so many `runs` of equal length.
fn profile(test: &str, subject: &str, runs: usize) -> Vec<Vec<Launch>> {
    let output = Command::new("ncu")
        .args(["--clock-control=none", "--cache-control=none", "--csv", "--print-metric-instances=values"])
        // Its passes then need no saving and restoring of memory around each launch.
        .args(["--replay-mode=application", "--metrics", &METRICS.join(",")])
        .arg(std::env::current_exe().unwrap())
        .args([test, "--exact", "--ignored"])
        .env(SUBJECT, subject)
        .output()
        .expect("ncu is on PATH");
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && report.contains("ok. 1 passed"), "{subject}: {report}");
    let rows: Vec<Vec<&str>> =
        report.lines().filter(|line| line.starts_with('"')).map(|line| line.split("\",\"").collect()).collect();
    let column = |name: &str| rows[0].iter().position(|heading| heading.starts_with(name)).unwrap();
    let [kernel, metric, value] = ["Kernel Name", "Metric Name", "Metric Value"].map(column);
    let launch = |rows: &[Vec<&str>]| {
        let values = METRICS.map(|name| rows.iter().find(|row| row[metric] == name).unwrap()[value].to_owned());
        assert!(values.iter().all(|value| value.starts_with(|c: char| c.is_ascii_digit())) && values[0].contains(';'));
        (rows[0][kernel].to_owned(), values)
    };
    let launches: Vec<Launch> = rows[1..].chunks(METRICS.len()).map(launch).collect();
    launches.chunks(launches.len().div_ceil(runs)).map(<[Launch]>::to_vec).collect()
}

fn test_name() -> String {
    std::thread::current().name().unwrap().to_owned()
}

/// The sets of a family share their code, so they take turns at the three ways to hash.
#[test]
#[ignore = "needs a GPU and ncu"]
fn no_count_depends_on_a_secret_or_on_rejection() {
    if let Ok(name) = std::env::var(SUBJECT) {
        let (scheme, engines) = (name.parse().unwrap(), Engine::new(Backend::Cuda).unwrap().with_each_keccak());
        let engine = &engines[AnyScheme::all().position(|other| other == scheme).unwrap() % engines.len()];
        let cases = Case::with_other_secrets(scheme, 3);
        for case in &cases {
            // Other seeds would give other public keys. Key generation covers them.
            let case = Case { seeds: cases[0].seeds.clone(), ..case.clone() };
            Step::all(scheme).into_iter().for_each(|step| _ = case.run::<Host>(engine, step).unwrap());
        }
        return;
    }
    let test = test_name();
    let named =
        std::env::var("TENSORKEM_SETS").map(|names| names.split(',').map(|name| name.parse().unwrap()).collect());
    let schemes: Vec<AnyScheme> = named.unwrap_or_else(|_| AnyScheme::all().collect());
    schemes.into_par_iter().for_each(|scheme| {
        let runs = profile(&test, scheme.name(), 3);
        // Key generation comes first, so the sampler's first launch is the one in it.
        let exempt =
            public_sampler(scheme, Step::Keygen).and_then(|name| runs[0].iter().position(|launch| launch.0 == name));
        let leaky: Vec<_> = differing(&runs)
            .into_iter()
            .filter(|&place| Some(place) != exempt)
            .map(|place| &runs[0][place].0)
            .collect();
        assert!(leaky.is_empty(), "{scheme}: {leaky:?}");
        println!("{scheme}: {} launches count the same on each of {} inputs", runs[0].len(), runs.len());
    });
}

/// The same two comparisons as those of the traces.
#[test]
#[ignore = "needs a GPU and ncu"]
fn no_count_of_signing_depends_on_a_secret() {
    fn run<S: Params + Scheme>(engine: &Engine, looks_alike: bool) {
        if looks_alike {
            let (keys, mu) = keys_that_look_alike::<S>();
            return keys.iter().for_each(|key| _ = sign_unchecked(engine, S::default().any(), key, mu));
        }
        for label in ["first", "second"] {
            SigningCase::new(S::default().any(), 2, label).run::<Host>(engine, SigningStep::SignSeeds).unwrap();
        }
    }
    let sets = [run::<MlDsa44>, run::<MlDsa65>, run::<MlDsa87>];
    if let Ok(subject) = std::env::var(SUBJECT) {
        let (number, engines): (usize, _) =
            (subject.parse().unwrap(), Engine::new(Backend::Cuda).unwrap().with_each_keccak());
        return sets[number / 2](&engines[2 - number / 2], number % 2 == 1);
    }
    let test = test_name();
    (0..2 * sets.len()).into_par_iter().for_each(|number| {
        let (runs, looks_alike) = (profile(&test, &number.to_string(), 2), number % 2 == 1);
        let (runs, exempt) = if looks_alike {
            (runs, &[][..])
        } else {
            (runs.into_iter().map(first_round).collect(), &WITH_PUBLIC_BRANCHES[..])
        };
        let leaky: Vec<_> = differing(&runs)
            .into_iter()
            .map(|place| &*runs[0][place].0)
            .filter(|name| !exempt.contains(name))
            .collect();
        assert!(leaky.is_empty(), "comparison {number}: {leaky:?}");
        println!("ML-DSA, comparison {number}: {} launches count the same, or are exempt", runs[0].len());
    });
}

#[test]
#[ignore = "needs a GPU and ncu"]
fn a_leaky_kernel_changes_each_count() {
    if std::env::var_os(SUBJECT).is_some() {
        let engine = Engine::new(Backend::Cuda).unwrap();
        for is_random in [false, true] {
            run_canary(&engine, SelectCanary, is_random);
            run_canary(&engine, SecretBranchCanary, is_random);
            run_canary(&engine, SecretBankCanary, is_random);
            run_canary(&engine, SecretAddressCanary, is_random);
        }
        return;
    }
    let mut runs = profile(&test_name(), "canaries", 2);
    runs.iter_mut().for_each(|run| run.retain(|(kernel, _)| kernel.ends_with("Canary")));
    assert_eq!(differing(&runs), [1, 2, 3]);
    for (launch, metric) in [(1, 0), (2, 1), (3, 2), (1, 3)] {
        assert_ne!(runs[0][launch].1[metric], runs[1][launch].1[metric], "{}", METRICS[metric]);
    }
}
