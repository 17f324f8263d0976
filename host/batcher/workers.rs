//! The threads of a service, from their start to their end.

use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle, ThreadId};

use super::service::Service;
use super::staging::StagingBuffers;
use crate::data::{Error, Result};
use crate::runtime::lock;

/// A thread for each set of staging buffers. They end when this is dropped.
pub struct Workers {
    pub service: Arc<Service>,
    ids: Vec<ThreadId>,
    /// Whoever waits for them holds the lock meanwhile, so that a second caller waits too.
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl Workers {
    pub fn start(service: Service, staging: Vec<StagingBuffers>) -> Result<Self> {
        let mut workers = Self { service: Arc::new(service), ids: Vec::new(), threads: Mutex::default() };
        for buffers in staging {
            let (service, backend) = (workers.service.clone(), buffers.engine().backend());
            let spawned =
                thread::Builder::new().name("tensorkem-batch".to_owned()).spawn(move || service.work(buffers));
            let refusal = |error| Error::Unavailable { backend, reason: format!("a thread cannot start: {error}") };
            let thread = spawned.map_err(refusal)?;
            workers.ids.push(thread.thread().id());
            lock(&workers.threads).push(thread);
        }
        Ok(workers)
    }

    /// Ends all of the `sets` of threads.
    pub fn stop(sets: &[&Self]) {
        sets.iter().for_each(|workers| workers.service.queue.close());
        // Waking a caller can run its code, or drop its last batcher, on a worker. That must not wait for itself, nor
        // for the lock of a thread that is waiting for it.
        if !sets.iter().any(|workers| workers.ids.contains(&thread::current().id())) {
            for workers in sets {
                lock(&workers.threads).drain(..).for_each(|worker| drop(worker.join()));
            }
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        Self::stop(&[self]);
    }
}
