//! What a graph owns, what it shares, and what happens when that is taken away.

use std::mem;
use std::sync::{Arc, Mutex};

use kernelbind::{Buffer, Error, Loans, Resources, Result};
use kernelbind_tests::{LARGE, SLOW, counting, device, message, mix, slow_copy, stream, streams};

use crate::{buffers, replay};

#[test]
#[ignore = "needs a CUDA driver"]
fn the_graph_owns_the_bytes_of_an_upload() -> Result<()> {
    let stream = stream();
    let mut graph = stream.capture(buffers(&stream), |[x], stream| {
        let mut temporary = vec![5; 4];
        stream.upload_to(&temporary, x)?;
        temporary.fill(0);
        mix::launch(stream, (1, Some(&stream.upload(&[2; 4])?), None, x))
    })?;
    for _ in 0..2 {
        assert_eq!(replay(&mut graph, &stream)?, [5 * 31 + 1 + 2 * 7]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_buffer_that_is_taken_away_is_an_error_until_it_is_back() -> Result<()> {
    let stream = stream();
    let mut graph = stream.capture(buffers(&stream), |[x], stream| {
        mix::launch(stream, (1, None, None, x))
    })?;
    let [mut other] = buffers(&stream);
    graph.with_resources_mut(|[x]| mem::swap(x, &mut other));
    let text = message(graph.launch(&stream));
    assert!(
        text.contains("`out` in node 0 (launch of `mix`) is not among the graph's resources"),
        "{text}"
    );
    graph.with_resources_mut(|[x]| mem::swap(x, &mut other));
    assert_eq!(replay(&mut graph, &stream)?, [1]);
    Ok(())
}

/// A buffer that can be replaced through a shared reference.
struct Locked {
    buffer: Mutex<Buffer<u32>>,
    times_lent: usize,
}

impl Resources for Locked {
    fn lend<'a>(&'a self, _: &mut Loans<'a>) {}

    fn lend_mut<'a>(&'a mut self, loans: &mut Loans<'a>) {
        self.times_lent += 1;
        self.buffer.get_mut().unwrap().lend_mut(loans);
    }
}

#[test]
#[ignore = "needs a CUDA driver"]
fn resources_are_visited_again_only_after_the_program_has_reached_them() -> Result<()> {
    let stream = stream();
    let [x, mut other] = buffers(&stream);
    let locked = Locked {
        buffer: Mutex::new(x),
        times_lent: 0,
    };
    let mut graph = stream.capture(locked, |locked, stream| {
        mix::launch(stream, (1, None, None, locked.buffer.get_mut().unwrap()))
    })?;
    for _ in 0..3 {
        graph.launch(&stream)?;
    }
    assert_eq!(graph.resources().times_lent, 1);

    graph.launch(&stream)?;
    mem::swap(&mut *graph.resources().buffer.lock().unwrap(), &mut other);
    let is_refused = |launched| matches!(launched, Err(Error::NotInResources { .. }));
    assert!(is_refused(graph.launch(&stream)));
    // What one launch was lent does not last until the next.
    graph.launch_with(&stream, &mut other)?;
    assert!(is_refused(graph.launch(&stream)));
    let five_launches = (0..5).fold(0, |x, _| x * 31 + 1);
    assert_eq!(stream.download(&other)?[0], five_launches);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_new_buffer_at_the_old_address_is_not_the_captured_one() -> Result<()> {
    let (stream, pool) = (stream(), device().new_pool()?);
    let x = stream.zeros_in::<u32>(&pool, 4)?;
    let address = x.device_ptr();
    let mut graph = stream.capture(vec![x], |x, stream| stream.fill(&mut x[0], 1))?;
    graph.launch(&stream)?;
    graph.with_resources_mut(|x| {
        x.clear();
        stream.zeros_in(&pool, 4).map(|new| x.push(new))
    })?;
    assert_eq!(graph.resources()[0].device_ptr(), address);
    assert!(matches!(
        graph.launch(&stream),
        Err(Error::NotInResources { .. })
    ));
    assert_eq!(stream.download(&graph.resources()[0])?, [0; 4]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn memory_outside_the_resources_is_refused() {
    let stream = stream();
    let [outside, inside] = buffers(&stream);
    let failed = stream
        .capture(inside, |inside, stream| stream.copy(&outside, inside))
        .unwrap_err();
    assert!(matches!(
        failed.error(),
        Error::NotInResources {
            argument: "from",
            ..
        }
    ));

    let shared_later = stream.capture((Some(outside), None), |(owned, shared), stream| {
        let mut x = owned.take().unwrap();
        stream.fill(&mut x, 1)?;
        *shared = Some(Arc::new(x));
        Ok(())
    });
    let text = shared_later.unwrap_err().to_string();
    assert!(
        text.contains("is written, but the graph's resources only share it"),
        "{text}"
    );
}

#[test]
#[ignore = "needs a CUDA driver"]
fn memory_allocated_and_dropped_in_a_capture_is_right_at_every_replay() -> Result<()> {
    let [a, b] = streams();
    // The second size is large enough for the capture to reuse it.
    for len in [4, 1 << 18] {
        let mut addresses = Vec::new();
        let mut graph = a.capture(buffers::<3>(&a), |outs, stream| {
            for (salt, out) in (1..).zip(outs) {
                let mut temporary = stream.zeros(len)?;
                addresses.push(temporary.device_ptr());
                mix::launch(stream, (salt, None, None, &mut temporary.slice_mut(..4)))?;
                slow_copy::launch(stream, (50, &temporary, out))?;
            }
            Ok(())
        })?;
        assert_eq!(addresses[0] == addresses[2], len > 4);
        for round in 0..100 {
            let mut bystander = b.zeros::<u32>(len)?;
            assert!(!addresses.contains(&bystander.device_ptr()));
            b.fill(&mut bystander.slice_mut(..4), 7)?;
            assert_eq!(replay(&mut graph, [&a, &b][round % 2])?, [1, 2, 3]);
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_graph_can_be_destroyed_while_it_runs() -> Result<()> {
    let ([a, b], pool) = (streams(), device().new_pool()?);
    let resources = (a.upload(&counting(1, LARGE))?, a.zeros(LARGE)?);
    let mut graph = a.capture(resources, |(x, y), stream| {
        let mut temporary = stream.zeros_in(&pool, LARGE)?;
        stream.copy(x, &mut temporary)?;
        slow_copy::launch(stream, (SLOW, &temporary, y))
    })?;
    graph.launch(&a)?;
    let (mut x, y) = graph.into_resources();
    let reused = b.zeros_in::<u32>(&pool, LARGE)?;
    b.fill(&mut x, 0)?;
    assert_eq!(b.download(&y)?, counting(1, LARGE));
    drop((x, y, reused));
    a.synchronize().and(b.synchronize())
}

#[derive(Resources)]
struct Layer<'a, T> {
    shared: Arc<Buffer<u32>>,
    borrowed: &'a Buffer<u32>,
    out: Slot,
    #[resources(skip)]
    _other: T,
}

#[derive(Resources)]
enum Slot {
    Full { out: Buffer<u32> },
    Empty,
}

#[test]
#[ignore = "needs a CUDA driver"]
fn weights_are_shared_between_graphs_and_eager_code() -> Result<()> {
    let [a, b, c] = streams();
    let (shared, borrowed) = (Arc::new(a.upload(&[1; 4])?), a.upload(&[2; 4])?);
    let mut graphs = Vec::new();
    for (salt, stream) in [(0, &a), (100, &b)] {
        let layer = Layer {
            shared: Arc::clone(&shared),
            borrowed: &borrowed,
            out: Slot::Full {
                out: stream.zeros(4)?,
            },
            _other: std::time::Instant::now(),
        };
        let mut graph = stream.capture(layer, |layer, stream| match &mut layer.out {
            Slot::Full { out } => mix::launch(
                stream,
                (salt, Some(&layer.shared), Some(layer.borrowed), out),
            ),
            Slot::Empty => unreachable!(),
        })?;
        graph.launch(stream)?;
        graphs.push((salt, graph));
    }
    assert_eq!(c.download(&shared)?, [1; 4]);
    for (salt, mut graph) in graphs {
        let Slot::Full { out } =
            graph.with_resources_mut(|layer| mem::replace(&mut layer.out, Slot::Empty))
        else {
            unreachable!()
        };
        assert_eq!(c.download(&out)?, [salt + 13; 4]);
        assert!(graph.launch(&c).is_err());
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn memory_that_a_capture_reuses_starts_as_zeros() -> Result<()> {
    let [a, b] = streams();
    let graph = a.capture(None, |kept, stream| {
        let mut first = stream.zeros::<u8>(1 << 20)?;
        std::thread::scope(|scope| scope.spawn(|| b.fill(&mut first, 0xfe)).join().unwrap())?;
        drop(first);
        stream
            .zeros::<bool>(1 << 20)
            .map(|second| *kept = Some(second))
    })?;
    assert_eq!(
        a.download(
            &graph
                .into_resources()
                .unwrap()
                .reinterpret::<u8>()?
                .slice(..1)
        )?,
        [0]
    );
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn state_keeps_its_contents_in_the_block_of_a_dropped_temporary() -> Result<()> {
    const LEN: usize = 1 << 18;
    let stream = stream();
    let mut addresses = Vec::new();
    let resources = (stream.zeros::<u32>(1)?, None::<Buffer<u32>>);
    let mut graph = stream.capture(resources, |(sum, state), stream| {
        let mut temporary = stream.alloc(LEN)?;
        stream.fill(&mut temporary, 9)?;
        mix::launch(stream, (0, Some(&temporary), None, sum))?;
        addresses.push(temporary.device_ptr());
        drop(temporary);
        let state = state.insert(stream.alloc(LEN)?);
        addresses.push(state.device_ptr());
        mix::launch(stream, (1, None, None, &mut state.slice_mut(..1)))
    })?;
    assert_eq!(
        addresses[0], addresses[1],
        "the test needs the block to be reused"
    );

    graph.with_resources_mut(|(_, state)| stream.fill(state.as_mut().unwrap(), 2))?;
    for (sum, first) in [(63, 2 * 31 + 1), (63 * 31 + 63, 63 * 31 + 1)] {
        graph.launch(&stream)?;
        let (found_sum, state) = graph.resources();
        assert_eq!(stream.download(found_sum)?, [sum]);
        let state = stream.download(state.as_ref().unwrap())?;
        assert!(state[0] == first && state[1..] == [2; LEN - 1]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_capture_works_in_a_thread_locals_destructor() {
    struct Late(
        kernelbind::Stream,
        std::sync::mpsc::Sender<Result<[u32; 1]>>,
    );

    impl Late {
        fn capture(&self) -> Result<[u32; 1]> {
            let mut graph = self.0.capture(buffers(&self.0), |[x], stream| {
                mix::launch(stream, (1, Some(&stream.upload(&[2; 4])?), None, x))
            })?;
            replay(&mut graph, &self.0)
        }
    }

    impl Drop for Late {
        fn drop(&mut self) {
            self.1.send(self.capture()).unwrap();
        }
    }

    thread_local!(static LATE: std::cell::OnceCell<Late> = const { std::cell::OnceCell::new() });
    let (sender, results) = std::sync::mpsc::channel();
    let late = Late(stream(), sender);
    // The first capture makes any thread-local of kernelbind's later than ours, and so destroyed earlier.
    let first = std::thread::spawn(|| LATE.with(|cell| cell.get_or_init(|| late).capture()));
    assert_eq!(first.join().unwrap().unwrap(), [15]);
    assert_eq!(results.recv().unwrap().unwrap(), [15]);
}
