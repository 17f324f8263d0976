//! Tests that need the library's insides. Those of the public API are in `tests/`.

#[macro_use]
#[path = "../../tests/api/support.rs"]
mod support;

mod batcher;
mod case_files;
mod cases;
mod counters;
mod ctru;
mod devices;
mod emulator;
mod extending;
mod faults;
mod frodo;
mod kernels;
mod lac;
mod lwr;
#[cfg(unix)]
mod mishaps;
mod ml_kem;
mod ntru;
mod ntt;
mod products;
mod public_parts;
mod rigged;
mod runtime;
mod traces;
mod wiping;

use std::sync::Arc;

use crate::runtime::{Driver, Executor, Extent, Input, Output, Pass, Records, Runtime, Source, Target};
use crate::{AnyScheme, Backend, Engine, Result};

fn engine_on(drivers: Vec<Arc<dyn Driver>>, working_memory: usize) -> Engine {
    Engine::on(Backend::Emulator, Executor::Device(Runtime::new(drivers, working_memory)), None)
}

fn halves(bytes: &[u8]) -> Vec<u16> {
    bytemuck::pod_collect_to_vec(bytes)
}

fn input(bytes: &[u8], record_bytes: usize) -> Input<'_> {
    Input::Records { source: Source::Ordinary(bytes), record_bytes, secret: false }
}

fn output(bytes: &mut [u8], record_bytes: usize) -> Output<'_> {
    Output { target: Target::Ordinary(bytes), record_bytes, secret: false }
}

/// Runs a plan that turns each record of `bytes` into one of `output_bytes`.
fn transform(
    runtime: &Runtime,
    (bytes, record_bytes): (&[u8], usize),
    output_bytes: usize,
    plan: impl Fn(&mut Pass, Records, Records),
) -> Result<Vec<u8>> {
    let count = bytes.len() / record_bytes;
    let mut result = vec![0xa5; count * output_bytes];
    let (inputs, outputs) = ([input(bytes, record_bytes)], [output(&mut result, output_bytes)]);
    runtime.run(Extent::of_operations(count), inputs, outputs, |pass, [from], [to]| plan(pass, from, to))?;
    Ok(result)
}

/// [`transform`] by one kernel on a new engine.
fn probe<K: tensorkem_device::arch::Exported>(
    backend: Backend,
    kernel: fn(Records, Records) -> K,
    input: (&[u8], usize),
    output_bytes: usize,
) -> Vec<u8> {
    let engine = Engine::new(backend).unwrap();
    transform(engine.runtime().unwrap(), input, output_bytes, |pass, from, to| pass.launch(kernel(from, to))).unwrap()
}
