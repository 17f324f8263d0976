//! Launching a run of kernels as one CUDA graph, which takes one call and leaves shorter gaps between them.
//!
//! A graph keeps its kernels' arguments. Those are addresses and sizes, and never a secret.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use cust::error::CudaResult;
use cust::stream::Stream;
use cust::sys::{self, CUDA_KERNEL_NODE_PARAMS, CUgraph, CUgraphExec, CUgraphNode};

use super::failures::{check, to_result};
use super::kernels::Kernel;
use crate::runtime::driver::Launch;
use crate::runtime::error::Result;

/// Fewer kernels than this start as soon without a graph.
const FEWEST_KERNELS: usize = 3;

/// For each stream. An operation needs one or two.
const MOST_GRAPHS: usize = 64;

/// A launch whose kernel has been loaded.
pub struct LoadedLaunch {
    pub kernel: Arc<Kernel>,
    pub launch: Launch,
}

impl LoadedLaunch {
    /// The two parameters that `export_kernels!` gives a kernel. The driver copies them during each call.
    fn parameters(&self) -> [*mut c_void; 2] {
        let Launch { arguments, count, .. } = &self.launch;
        [ptr::from_ref(&**arguments).cast_mut().cast(), ptr::from_ref(count).cast_mut().cast()]
    }

    fn sizes(&self) -> [u32; 3] {
        [self.launch.blocks, self.launch.threads, self.launch.shared_bytes].map(|size| size as u32)
    }

    fn launch_alone(&self, stream: &Stream) -> Result {
        let (function, [blocks, threads, shared_bytes]) = (self.kernel.function(), self.sizes());
        // SAFETY: these are the kernel's parameters.
        check(self.launch.name, unsafe { stream.launch(function, blocks, threads, shared_bytes, &self.parameters()) })
    }

    fn as_node(&self, parameters: &mut [*mut c_void; 2]) -> CUDA_KERNEL_NODE_PARAMS {
        let [blocks, threads, shared_bytes] = self.sizes();
        CUDA_KERNEL_NODE_PARAMS {
            func: self.kernel.function().to_raw(),
            gridDimX: blocks,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: shared_bytes,
            kernelParams: parameters.as_mut_ptr(),
            extra: ptr::null_mut(),
        }
    }
}

/// One stream's graphs, each for one sequence of kernels, with the longest unused first. The stream's context must be
/// current for each call, and when this is dropped.
#[derive(Default)]
pub struct Graphs(Vec<Graph>);

impl Graphs {
    /// Queues the `launches`.
    pub fn launch(&mut self, stream: &Stream, launches: Vec<LoadedLaunch>) -> Result {
        let one_by_one = |launches: &[LoadedLaunch]| launches.iter().try_for_each(|each| each.launch_alone(stream));
        if launches.len() < FEWEST_KERNELS {
            return one_by_one(&launches);
        }
        let mut graph = match self.0.iter().rposition(|graph| graph.has_kernels_of(&launches)) {
            Some(place) => self.0.remove(place),
            None => match Graph::new(&launches, stream) {
                Ok(graph) => graph,
                // A graph takes device memory, and there may be none left.
                Err(_) => return one_by_one(&launches),
            },
        };
        check("launching a graph of kernels", graph.update(launches).and_then(|()| graph.launch(stream)))?;
        if self.0.len() == MOST_GRAPHS {
            self.0.remove(0);
        }
        self.0.push(graph);
        Ok(())
    }
}

/// A chain of kernels, some of which have a side chain running beside them. It is built node by node, because capturing a
/// stream would make other threads' calls fail if they wait for the whole context meanwhile.
struct Graph {
    template: CUgraph,
    executable: CUgraphExec,
    nodes: Vec<CUgraphNode>,
    /// What the nodes were last set to, which also keeps their kernels loaded. It is empty until the first update.
    launches: Vec<LoadedLaunch>,
}

// SAFETY: any thread may use a graph, one at a time.
unsafe impl Send for Graph {}

impl Graph {
    fn new(launches: &[LoadedLaunch], stream: &Stream) -> CudaResult<Self> {
        let mut graph =
            Self { template: ptr::null_mut(), executable: ptr::null_mut(), nodes: Vec::new(), launches: Vec::new() };
        // SAFETY: every pointer outlives its call, and each node has its kernel's parameters.
        unsafe {
            to_result(sys::cuGraphCreate(&mut graph.template, 0))?;
            // `main` and `side` are the last nodes of the two chains. A side chain starts after the nodes in `fork`, which
            // are those that `main` waits for.
            let (mut fork, mut main, mut side) = (Vec::new(), None, None);
            for loaded in launches {
                let (mut node, mut parameters) = (ptr::null_mut(), loaded.parameters());
                let kernel = loaded.as_node(&mut parameters);
                if !loaded.launch.is_beside {
                    fork = main.into_iter().chain(side.take()).collect();
                }
                let after = if side.is_some() { side.as_slice() } else { &fork };
                let first = after.first().map_or(ptr::null(), ptr::from_ref);
                to_result(sys::cuGraphAddKernelNode(&mut node, graph.template, first, after.len(), &kernel))?;
                *if loaded.launch.is_beside { &mut side } else { &mut main } = Some(node);
                graph.nodes.push(node);
            }
            to_result(sys::cuGraphInstantiateWithFlags(&mut graph.executable, graph.template, 0))?;
            to_result(sys::cuGraphUpload(graph.executable, stream.as_inner()))?;
        }
        Ok(graph)
    }

    fn has_kernels_of(&self, launches: &[LoadedLaunch]) -> bool {
        let kernel = |launch: &LoadedLaunch| (Arc::as_ptr(&launch.kernel), launch.launch.is_beside);
        self.launches.iter().map(kernel).eq(launches.iter().map(kernel))
    }

    /// Sets the nodes that differ from the `launches`. What is already queued stays as it was.
    fn update(&mut self, launches: Vec<LoadedLaunch>) -> CudaResult<()> {
        for ((&node, old), new) in self.nodes.iter().zip(&self.launches).zip(&launches) {
            if old.launch != new.launch {
                let mut parameters = new.parameters();
                let kernel = new.as_node(&mut parameters);
                // SAFETY: the node is this graph's, and the parameters are its kernel's.
                to_result(unsafe { sys::cuGraphExecKernelNodeSetParams(self.executable, node, &kernel) })?;
            }
        }
        self.launches = launches;
        Ok(())
    }

    fn launch(&self, stream: &Stream) -> CudaResult<()> {
        // SAFETY: takes no host pointer.
        to_result(unsafe { sys::cuGraphLaunch(self.executable, stream.as_inner()) })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the handles are not used again, and the driver lets a queued launch finish.
        unsafe {
            if !self.executable.is_null() {
                sys::cuGraphExecDestroy(self.executable);
            }
            if !self.template.is_null() {
                sys::cuGraphDestroy(self.template);
            }
        }
    }
}
