//! Thin wrappers over the calls for graphs and captures.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU32, Ordering};

use cudarc::driver::sys::*;

use super::cuda::{Args, Gpu, get};
use crate::{code, ok};

pub const GLOBAL: CUstreamCaptureMode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL;
pub const LOCAL: CUstreamCaptureMode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
pub const RELAXED: CUstreamCaptureMode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;

/// Calls a function that cudarc binds only for CUDA 12, and gives its code.
macro_rules! by_name {
    ($name:literal($($argument:expr => $type:ty),*)) => {
        // SAFETY: the library exports the function with these types, and the arguments suit it.
        unsafe {
            let library = libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW);
            let symbol = libc::dlsym(library, $name.as_ptr());
            assert!(!symbol.is_null(), "{:?} is not exported", $name);
            std::mem::transmute::<*mut c_void, unsafe extern "C" fn($($type),*) -> u32>(symbol)($($argument),*)
        }
    };
}

pub fn begin(stream: CUstream, mode: CUstreamCaptureMode) {
    ok!(cuStreamBeginCapture_v2(stream, mode));
}

/// Ends a capture and destroys its graph, which must be there only if the code is zero.
#[track_caller]
pub fn end(stream: CUstream) -> u32 {
    let mut graph = null_mut();
    let code = code!(cuStreamEndCapture(stream, &mut graph));
    assert_eq!(graph.is_null(), code != 0);
    if code == 0 {
        ok!(cuGraphDestroy(graph));
    }
    code
}

#[track_caller]
pub fn capture(stream: CUstream, body: impl FnOnce()) -> CUgraph {
    begin(stream, LOCAL);
    body();
    get(|out| code!(cuStreamEndCapture(stream, out)))
}

pub fn status(stream: CUstream) -> u32 {
    get(|out: *mut u32| code!(cuStreamIsCapturing(stream, out.cast())))
}

/// Returns the thread's earlier mode.
pub fn exchange_mode(mut mode: CUstreamCaptureMode) -> CUstreamCaptureMode {
    ok!(cuThreadExchangeStreamCaptureMode(&mut mode));
    mode
}

/// An active capture's id and graph, and the stream's dependencies.
pub fn capture_info(stream: CUstream) -> (u64, CUgraph, Vec<CUgraphNode>) {
    let (mut status, mut id, mut graph, mut nodes, mut count) = (0, 0, null_mut(), null(), 0);
    let code = by_name!(c"cuStreamGetCaptureInfo_v2"(
        stream => CUstream, &mut status => *mut u32, &mut id => *mut u64, &mut graph => *mut CUgraph,
        &mut nodes => *mut *const CUgraphNode, &mut count => *mut usize
    ));
    assert_eq!((code, status), (0, 1));
    // SAFETY: the driver has given `count` handles.
    let nodes = (0..count).map(|index| unsafe { *nodes.add(index) });
    (id, graph, nodes.collect())
}

/// `flags` is 0 to add and 1 to set.
pub fn update_dependencies(stream: CUstream, nodes: &[CUgraphNode], flags: u32) -> u32 {
    by_name!(c"cuStreamUpdateCaptureDependencies"(
        stream => CUstream, nodes.as_ptr() => *const CUgraphNode, nodes.len() => usize, flags => u32
    ))
}

pub fn new_graph() -> CUgraph {
    get(|out| code!(cuGraphCreate(out, 0)))
}

pub fn connect(graph: CUgraph, from: CUgraphNode, to: CUgraphNode) -> u32 {
    by_name!(c"cuGraphAddDependencies"(
        graph => CUgraph, &from => *const CUgraphNode, &to => *const CUgraphNode, 1 => usize
    ))
}

/// The `from_port`, `to_port` and `type` of a programmatic edge.
pub const PROGRAMMATIC: [u8; 3] = [1, 0, 1];

pub fn connect_with(
    graph: CUgraph,
    from: CUgraphNode,
    to: CUgraphNode,
    [from_port, to_port, kind]: [u8; 3],
) -> u32 {
    let data = [from_port, to_port, kind, 0, 0, 0, 0, 0];
    by_name!(c"cuGraphAddDependencies_v2"(
        graph => CUgraph, &from => *const CUgraphNode, &to => *const CUgraphNode, &data => *const [u8; 8], 1 => usize
    ))
}

pub fn nodes(graph: CUgraph) -> Vec<CUgraphNode> {
    let mut count = get(|out| code!(cuGraphGetNodes(graph, null_mut(), out)));
    let mut nodes = vec![null_mut(); count];
    if count > 0 {
        ok!(cuGraphGetNodes(graph, nodes.as_mut_ptr(), &mut count));
    }
    nodes
}

/// As pairs of indices into `nodes`, sorted.
pub fn edges(graph: CUgraph) -> Vec<(usize, usize)> {
    let list = |from, to, count| {
        by_name!(c"cuGraphGetEdges"(
            graph => CUgraph, from => *mut CUgraphNode, to => *mut CUgraphNode, count => *mut usize
        ))
    };
    let mut count = get(|out| list(null_mut(), null_mut(), out));
    let (mut from, mut to) = (vec![null_mut(); count], vec![null_mut(); count]);
    if count > 0 {
        assert_eq!(list(from.as_mut_ptr(), to.as_mut_ptr(), &mut count), 0);
    }
    let nodes = nodes(graph);
    let index = |node| nodes.iter().position(|&other| other == node).unwrap();
    let mut edges: Vec<_> = from
        .into_iter()
        .map(index)
        .zip(to.into_iter().map(index))
        .collect();
    edges.sort_unstable();
    edges
}

pub fn node_type(node: CUgraphNode) -> u32 {
    get(|out: *mut u32| code!(cuGraphNodeGetType(node, out.cast())))
}

pub fn empty_node(graph: CUgraph, after: &[CUgraphNode]) -> CUgraphNode {
    get(|out| code!(cuGraphAddEmptyNode(out, graph, after.as_ptr(), after.len())))
}

pub fn child_node(graph: CUgraph, after: &[CUgraphNode], child: CUgraph) -> CUgraphNode {
    get(|out| {
        code!(cuGraphAddChildGraphNode(
            out,
            graph,
            after.as_ptr(),
            after.len(),
            child
        ))
    })
}

/// Lends `call` the description of a launch in blocks of one thread.
pub fn with_kernel<T>(
    kernel: CUfunction,
    blocks: u32,
    mut args: Args,
    call: impl FnOnce(&CUDA_KERNEL_NODE_PARAMS) -> T,
) -> T {
    call(&CUDA_KERNEL_NODE_PARAMS {
        func: kernel,
        gridDimX: blocks,
        gridDimY: 1,
        gridDimZ: 1,
        blockDimX: 1,
        blockDimY: 1,
        blockDimZ: 1,
        sharedMemBytes: 0,
        kernelParams: args.pointers().as_mut_ptr(),
        extra: null_mut(),
        kern: null_mut(),
        ctx: null_mut(),
    })
}

pub fn kernel_node(
    graph: CUgraph,
    after: &[CUgraphNode],
    kernel: CUfunction,
    blocks: u32,
    args: Args,
) -> CUgraphNode {
    with_kernel(kernel, blocks, args, |params| {
        get(|out| {
            code!(cuGraphAddKernelNode_v2(
                out,
                graph,
                after.as_ptr(),
                after.len(),
                params
            ))
        })
    })
}

pub fn set_attribute(node: CUgraphNode, attribute: CUlaunchAttribute) -> u32 {
    code!(cuGraphKernelNodeSetAttribute(
        node,
        attribute.id,
        &attribute.value
    ))
}

/// A memset of `height` rows of `words` words, with no gaps.
pub fn memset_params(to: u64, value: u32, words: usize, height: usize) -> CUDA_MEMSET_NODE_PARAMS {
    CUDA_MEMSET_NODE_PARAMS {
        dst: to,
        pitch: 4 * words,
        value,
        elementSize: 4,
        width: words,
        height,
    }
}

/// A copy of `height` rows of `words` words, with no gaps, by unified addresses.
pub fn copy_params(to: u64, from: u64, words: usize, height: usize) -> CUDA_MEMCPY3D {
    CUDA_MEMCPY3D {
        srcXInBytes: 0,
        srcY: 0,
        srcZ: 0,
        srcLOD: 0,
        srcMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
        srcHost: null(),
        srcDevice: from,
        srcArray: null_mut(),
        reserved0: null_mut(),
        srcPitch: 4 * words,
        srcHeight: height,
        dstXInBytes: 0,
        dstY: 0,
        dstZ: 0,
        dstLOD: 0,
        dstMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
        dstHost: null_mut(),
        dstDevice: to,
        dstArray: null_mut(),
        reserved1: null_mut(),
        dstPitch: 4 * words,
        dstHeight: height,
        WidthInBytes: 4 * words,
        Height: height,
        Depth: 1,
    }
}

/// A host function that adds one to `counter`.
pub fn host_params(counter: &'static AtomicU32) -> CUDA_HOST_NODE_PARAMS {
    unsafe extern "C" fn count(counter: *mut c_void) {
        // SAFETY: this is the static from below.
        unsafe { &*counter.cast::<AtomicU32>() }.fetch_add(1, Ordering::SeqCst);
    }
    CUDA_HOST_NODE_PARAMS {
        fn_: Some(count),
        userData: std::ptr::from_ref(counter).cast_mut().cast(),
    }
}

pub fn host_node(
    graph: CUgraph,
    after: &[CUgraphNode],
    counter: &'static AtomicU32,
) -> CUgraphNode {
    get(|out| {
        code!(cuGraphAddHostNode(
            out,
            graph,
            after.as_ptr(),
            after.len(),
            &host_params(counter)
        ))
    })
}

impl Gpu {
    /// `*to = *from + 1`.
    pub fn add_node(
        &self,
        graph: CUgraph,
        after: &[CUgraphNode],
        to: u64,
        from: u64,
    ) -> CUgraphNode {
        kernel_node(graph, after, self.kernel("add"), 1, Args::new(to, from))
    }

    pub fn memset_node(
        &self,
        graph: CUgraph,
        after: &[CUgraphNode],
        params: CUDA_MEMSET_NODE_PARAMS,
    ) -> CUgraphNode {
        get(|out| {
            code!(cuGraphAddMemsetNode(
                out,
                graph,
                after.as_ptr(),
                after.len(),
                &params,
                self.context
            ))
        })
    }

    pub fn copy_node(
        &self,
        graph: CUgraph,
        after: &[CUgraphNode],
        params: CUDA_MEMCPY3D,
    ) -> CUgraphNode {
        get(|out| {
            code!(cuGraphAddMemcpyNode(
                out,
                graph,
                after.as_ptr(),
                after.len(),
                &params,
                self.context
            ))
        })
    }
}

pub fn try_instantiate(out: *mut CUgraphExec, graph: CUgraph) -> u32 {
    code!(cuGraphInstantiateWithFlags(out, graph, 0))
}

#[track_caller]
pub fn instantiate(graph: CUgraph) -> CUgraphExec {
    get(|out| try_instantiate(out, graph))
}

pub fn replay(executable: CUgraphExec, stream: CUstream) -> u32 {
    code!(cuGraphLaunch(executable, stream))
}

/// The code, the `CUgraphExecUpdateResult`, and the node at fault.
pub fn update(executable: CUgraphExec, graph: CUgraph) -> (u32, u32, CUgraphNode) {
    let mut info = CUgraphExecUpdateResultInfo {
        result: CUgraphExecUpdateResult::CU_GRAPH_EXEC_UPDATE_ERROR,
        errorNode: null_mut(),
        errorFromNode: null_mut(),
    };
    let code = code!(cuGraphExecUpdate_v2(executable, graph, &mut info));
    (code, info.result as u32, info.errorNode)
}
