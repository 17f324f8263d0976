//! Products in Saber's ring, which have kernels of their own.

use tensorkem_device::products::packed::NegacyclicByMethod;
use tensorkem_device::products::{Negacyclic, NegacyclicProduct, Polynomials};
use tensorkem_device::ring::module::methods::Task;

use super::checks::{Checks, verdict};
use super::{Reduction, Work, direct};
use crate::data::Method;
use crate::runtime::CommandList;

/// Records take turns only while at least so many are served at a time, which fills an H100 twice over.
const FEWEST_AT_A_TIME: usize = 8192;

/// Launches one of those kernels, if one suits the work and the method.
pub fn try_launch(commands: &mut CommandList, method: Method, work: Work, checks: &mut Checks) -> Option<()> {
    let Work { ring, generators, vectors, inner, results, .. } = direct::orient(work);
    let is_aligned = |polynomials: Polynomials| polynomials.records.get::<u8>(0).address().is_multiple_of(16);
    let suits = (ring.reduction(), ring.n(), ring.q().is_power_of_two()) == (Reduction::Negacyclic, 256, true)
        && (generators.bound, generators.is_fixed(), vectors.lines) == (None, false, 1)
        && generators.lines <= NegacyclicProduct::MOST_ROWS
        && [generators.polynomials, vectors.polynomials, results.products, results.addends].into_iter().all(is_aligned);
    let (rows, role) = (generators.lines, generators.given_as.filter(|_| suits)?);
    let (bits, bound) = (ring.q().ilog2() as usize, vectors.bound? as usize);
    let papers_method = match method {
        Method::Fused => None,
        // The general kernel is bound by its multiplications alone.
        Method::Schoolbook => return None,
        _ => Some(method.for_task(Task { ring: NegacyclicProduct::RING, rows, columns: inner, bits, bound })?),
    };
    let product = NegacyclicProduct {
        wide: generators.polynomials,
        small: vectors.polynomials,
        inner: inner as u32,
        results,
        bound: checks.delegate(vectors)?,
        wide_verdict: verdict(role),
        turns: (commands.count() / FEWEST_AT_A_TIME).clamp(1, NegacyclicProduct::MOST_TURNS) as u32,
    };
    checks.delegate(generators);
    match (papers_method, rows) {
        (Some(method), _) => commands.launch(NegacyclicByMethod { product, rows: rows as u32, method }),
        (None, 1) if (inner, results.addends.length) == (1, 0) => commands.launch(Negacyclic::<1, true>(product)),
        (None, 1) => commands.launch(Negacyclic::<1>(product)),
        (None, 2) => commands.launch(Negacyclic::<2>(product)),
        (None, 3) => commands.launch(Negacyclic::<3>(product)),
        (None, _) => commands.launch(Negacyclic::<4>(product)),
    }
    Some(())
}
