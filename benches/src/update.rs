//! Changing one scalar argument of one node of a graph.

use kernelbind::Device;

use crate::bare;
use crate::kernels::add_salt;
use crate::launch::STEPS;
use crate::measure::{Batch, Case, check, timed};

const NODES: usize = 32;

pub fn case(device: &Device) -> Case {
    bare::enter();
    Case {
        steps: STEPS,
        ours: ours(device),
        baseline: driver(),
        peers: Vec::new(),
    }
}

pub fn ours(device: &Device) -> Batch {
    let stream = device.new_stream().unwrap();
    let graph = stream.capture(stream.zeros(1).unwrap(), |x, stream| {
        (0..NODES).try_for_each(|_| add_salt::launch(stream, (0, x)))
    });
    let (mut graph, mut sum) = (graph.unwrap(), 0);
    let node = graph.kernel_nodes::<add_salt::Kernel>()[0];
    Box::new(move |steps| {
        let time = timed(steps, |salt| {
            graph
                .update_kernel(node, |x, slot| add_salt::bind(slot, (salt, x)))
                .unwrap()
        });
        graph.launch(&stream).unwrap();
        sum += steps - 1;
        check(stream.download(graph.resources()).unwrap(), [sum]);
        time
    })
}

fn driver() -> Batch {
    let (stream, function) = (bare::Stream::new(), bare::function(c"add_salt"));
    let (x, mut sum) = (stream.word(0), 0);
    let graph = bare::Graph::capture(stream, || {
        (0..NODES).for_each(|_| stream.launch_wide(function, 1, &mut [1, 0, x]))
    });
    Box::new(move |steps| {
        let time = timed(steps, |salt| {
            graph.update(function, &mut [1, salt.into(), x])
        });
        graph.launch(stream);
        sum += steps - 1;
        check(stream.read(x), sum);
        time
    })
}
