//! Keeps the host memory of dropped results for later ones.
//!
//! New pages cost more than the GPU's work on the records that fill them. Pages that are used a second time are pinned
//! too, so that the device copies straight into them. A program that makes one call, or keeps every result, pins none.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, Weak};

use super::driver::Driver;
use super::error::Result;
use super::fork::{Process, ProcessBound};
use super::lock::lock;
use super::pages::Pages;

/// Shorter results come from the global allocator, which reuses its memory anyway.
pub const SHORTEST_CACHED: usize = 64 << 10;

/// No page in it holds a secret: a [`Storage`](super::Storage) wipes those before it gives its pages back.
pub struct HostCache(ProcessBound<Arc<Shared>>);

struct Shared {
    driver: Option<Arc<dyn Driver>>,
    /// The most bytes that are idle, or pinned and on loan.
    limit: usize,
    stock: Mutex<Stock>,
}

#[derive(Default)]
struct Stock {
    /// The longest unused come first.
    idle: VecDeque<Pages>,
    idle_bytes: usize,
    pinned_on_loan: usize,
}

impl HostCache {
    pub fn new(driver: Option<Arc<dyn Driver>>, limit: usize) -> Self {
        Self(ProcessBound::new(Arc::new(Shared { driver, limit, stock: Mutex::default() })))
    }

    /// At least `bytes` bytes, which may hold public records of an earlier call.
    pub(super) fn lend(&self, bytes: usize) -> Result<Loan> {
        let shared = self.0.usable()?;
        let idle = lock(&shared.stock).take(bytes);
        let mut pages = match idle {
            Some(pages) => shared.pin_or_uncount(pages),
            // Rounding up by at most a sixteenth lets batches of nearly the same size share their pages.
            None => Pages::new(bytes.checked_next_multiple_of(1 << (bytes.ilog2() - 4)).unwrap_or(bytes))?,
        };
        pages.set_inherited(true);
        Ok(Loan { pages: Some(pages), lender: Arc::downgrade(shared), process: Process::current() })
    }

    /// Frees the idle pages.
    pub fn release(&self) -> Result {
        let mut stock = lock(&self.0.usable()?.stock);
        let idle = std::mem::take(&mut stock.idle);
        stock.idle_bytes = 0;
        // Unpinning is slow, so the lock is released first.
        drop((stock, idle));
        Ok(())
    }

    /// The bytes that count towards the limit.
    #[cfg(test)]
    pub fn held_bytes(&self) -> usize {
        let stock = lock(&self.0.stock);
        stock.idle_bytes + stock.pinned_on_loan
    }
}

impl Stock {
    /// The shortest idle pages that hold `bytes`, unless over half would be wasted. They count as pinned from here on.
    fn take(&mut self, bytes: usize) -> Option<Pages> {
        let suitable = (0..self.idle.len())
            .rev()
            .filter(|&place| (bytes..=bytes.saturating_mul(2)).contains(&self.idle[place].len()));
        let pages = self.idle.remove(suitable.min_by_key(|&place| self.idle[place].len())?)?;
        self.idle_bytes -= pages.len();
        self.pinned_on_loan += pages.len();
        Some(pages)
    }
}

impl Shared {
    /// Pages that cannot be pinned serve as they are, only more slowly.
    fn pin_or_uncount(&self, mut pages: Pages) -> Pages {
        if pages.driver().is_none() && self.driver.as_ref().is_none_or(|driver| pages.pin(driver).is_err()) {
            lock(&self.stock).pinned_on_loan -= pages.len();
        }
        pages
    }

    /// Returns the pages that there is no room for, to be freed once the lock is released.
    fn take_back(&self, pages: Pages) -> Vec<Pages> {
        let (mut stock, mut surplus) = (lock(&self.stock), Vec::new());
        if pages.driver().is_some() {
            stock.pinned_on_loan -= pages.len();
        }
        let Some(room) = (self.limit - stock.pinned_on_loan).checked_sub(pages.len()) else { return vec![pages] };
        while stock.idle_bytes > room {
            let oldest = stock.idle.pop_front().expect("idle bytes lie in idle pages");
            stock.idle_bytes -= oldest.len();
            surplus.push(oldest);
        }
        stock.idle_bytes += pages.len();
        stock.idle.push_back(pages);
        surplus
    }
}

/// Pages that go back to their cache when they are dropped, if it is still there.
pub(super) struct Loan {
    pages: Option<Pages>,
    lender: Weak<Shared>,
    process: Process,
}

impl From<Pages> for Loan {
    /// Pages that belong to no cache.
    fn from(mut pages: Pages) -> Self {
        pages.set_inherited(true);
        Self { pages: Some(pages), lender: Weak::new(), process: Process::current() }
    }
}

impl Deref for Loan {
    type Target = Pages;

    fn deref(&self) -> &Pages {
        self.pages.as_ref().expect("only dropping takes the pages")
    }
}

impl DerefMut for Loan {
    fn deref_mut(&mut self) -> &mut Pages {
        self.pages.as_mut().expect("only dropping takes the pages")
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        // In a forked child, the cache's lock may be held by a thread that is not there.
        let lender = self.process.require_current().ok().and_then(|()| self.lender.upgrade());
        if let Some((mut pages, lender)) = self.pages.take().zip(lender) {
            pages.set_inherited(false);
            drop(lender.take_back(pages));
        }
    }
}
