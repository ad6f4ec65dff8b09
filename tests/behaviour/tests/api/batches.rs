//! Batched streams give the results of ordinary ones, and replay what repeats.

use std::sync::mpsc;
use std::thread;

use kernelbind::{Buffer, Error, LaunchRecorder, Result, Stream, StreamOptions, Until};
use kernelbind_tests::program::mixed;
use kernelbind_tests::steps::{holding_a_step, step};
use kernelbind_tests::{
    SLOW, alone, batched, counting, device, eventually, exchange, mix, slow_copy, stream,
};

#[test]
#[ignore = "needs a CUDA driver"]
fn a_repeated_step_is_replayed_with_only_its_changed_nodes_updated() -> Result<()> {
    let (stream, mut model) = (batched(), [0; 4]);
    let mut x = stream.zeros(4)?;
    stream.flush()?;
    for salt in 0..10 {
        step(&stream, &mut x, &mut model, salt)?;
        stream.flush()?;
    }
    let counted = stream.batch_counters();
    assert_eq!(
        (counted.batches, counted.operations, counted.unflushed),
        (11, 41, 0)
    );
    assert_eq!((counted.short, counted.new, counted.replayed), (1, 1, 9));
    assert_eq!((counted.graphs, counted.updated_nodes), (1, 8));
    assert_eq!(stream.download(&x)?, model);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn temporaries_come_back_at_the_same_places() -> Result<()> {
    let (stream, pool) = (batched(), device().new_pool()?);
    let mut total = stream.zeros(8)?;
    let mut model = [0; 8];
    for _ in 0..8 {
        // They are dropped in the order in which they were made, which a stack would reverse.
        let mut parts = Vec::new();
        for value in 1..4 {
            parts.push(stream.alloc_in(&pool, 8)?);
            stream.fill(parts.last_mut().unwrap(), value)?;
        }
        for (part, value) in parts.into_iter().zip(1..) {
            mixed(&mut model, 0, &[value; 8], None);
            mix::launch(&stream, (0, Some(&part), None, &mut total))?;
        }
        stream.flush()?;
    }
    let counted = stream.batch_counters();
    assert_eq!(
        (counted.replayed, counted.graphs, counted.updated_nodes),
        (6, 1, 0)
    );
    assert_eq!(stream.download(&total)?, model);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn the_same_kernels_on_memory_that_conflicts_otherwise_get_other_edges() -> Result<()> {
    let stream = batched();
    let mut buffers = Vec::new();
    let mut models = Vec::new();
    for start in 0..8 {
        models.push(counting(10 * start, 4));
        buffers.push(stream.upload(&models[start as usize])?);
    }
    stream.synchronize()?;
    let apart = [(0, 1), (2, 3), (4, 5), (6, 7)];
    let two_chains = [(0, 1), (1, 2), (4, 5), (5, 6)];
    let crossed = [(0, 1), (4, 5), (1, 2), (5, 0)];
    let graphs = [
        (apart, 0),
        (apart, 1),
        (two_chains, 2),
        (apart, 2),
        (crossed, 3),
        (two_chains, 3),
    ];
    for (round, (copies, graphs)) in graphs.into_iter().enumerate() {
        for (position, (from, to)) in copies.into_iter().enumerate() {
            models[to] = models[from].clone();
            let [from, to] = buffers.get_disjoint_mut([from, to]).unwrap();
            let delay = if position == 0 { SLOW } else { 0 };
            slow_copy::launch(&stream, (delay, from, to))?;
        }
        stream.flush()?;
        assert_eq!(stream.batch_counters().graphs, graphs, "round {round}");
        for (index, (buffer, model)) in buffers.iter_mut().zip(&mut models).enumerate() {
            assert_eq!(stream.download(buffer)?, *model, "round {round}");
            *model = counting((100 * round + 10 * index) as u32, 4);
            stream.upload_to(model, buffer)?;
        }
        stream.synchronize()?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn uploads_are_read_at_the_call_and_copies_and_fills_are_updated() -> Result<()> {
    let stream = batched();
    let (mut x, mut rows) = (stream.zeros::<u32>(4)?, stream.zeros::<u32>(8 * 4)?);
    stream.synchronize()?;
    let mut expected = Vec::new();
    for (round, mut row) in (0..).zip(rows.chunks_mut(4)) {
        let mut host = counting(10 * round, 4);
        stream.upload_to(&host, &mut x)?;
        host.fill(0);
        stream.fill(&mut x.slice_mut(3..), 0x0101_0000 + round)?;
        let (mut first, mut second) = x.split_at_mut(1);
        exchange::launch(&stream, (&mut first, &mut second))?;
        stream.copy(&x, &mut row)?;
        stream.flush()?;
        expected.extend([
            10 * round + 1,
            10 * round,
            10 * round + 2,
            0x0101_0000 + round,
        ]);
    }
    let counted = stream.batch_counters();
    assert_eq!((counted.replayed, counted.graphs), (7, 1));
    assert_eq!(stream.download(&rows)?, expected);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn whatever_needs_a_held_operation_has_the_batch_sent() {
    // `Device::synchronize` would send the batches of other tests too.
    alone(send_for_each_need);
}

fn send_for_each_need() -> Result<()> {
    type Need<'a> = &'a dyn Fn(&Stream, &Buffer<u32>) -> Result<()>;

    let other = stream();
    let needs: [Need<'_>; 9] = [
        &|stream, _| stream.synchronize(),
        &|stream, _| stream.device().synchronize(),
        &|stream, _| stream.event().map(drop),
        &|stream, _| stream.call_host(|| ()),
        &|stream, _| stream.write_value(&device().new_signal(0)?, 1),
        &|stream, _| stream.to_raw().map(drop),
        &|stream, _| {
            LaunchRecorder::new(stream, "library")
                .preflight()?
                .commit(drop)
        },
        &|_, x| other.copy(x, &mut other.zeros(4)?),
        &|_, x| thread::scope(|scope| scope.spawn(|| other.download(x)).join().unwrap()).map(drop),
    ];
    for (index, need) in needs.into_iter().enumerate() {
        let (stream, x, model) = holding_a_step::<4>()?;
        need(&stream, &x)?;
        assert_eq!(stream.batch_counters().replayed, 2, "need {index}");
        assert_eq!(stream.download(&x)?, model, "need {index}");
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_query_or_a_drop_has_the_batch_sent_in_the_background() -> Result<()> {
    let (stream, x, model) = holding_a_step::<4>()?;
    eventually(|| stream.is_idle().unwrap());
    assert_eq!(stream.batch_counters().replayed, 2);
    assert_eq!(stream.download(&x)?, model);

    // Memory that is dropped with a held use is freed only once that use has run.
    let (stream, x, _) = holding_a_step::<4>()?;
    let pool = device().new_pool()?;
    pool.set_cache_limit(0);
    stream.copy(&x, &mut stream.alloc_in(&pool, 4)?)?;
    assert_eq!(pool.pending_bytes(), 16);
    drop(stream);
    eventually(|| pool.pending_bytes() == 0);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_batch_that_is_sent_is_not_held_up_by_the_wait_of_the_next_operation() {
    alone(|| {
        let (stream, x, model) = holding_a_step::<4>()?;
        let [stalled, reader] = kernelbind_tests::streams();
        let (mut late, mut y) = (stalled.zeros::<u32>(4)?, reader.zeros(4)?);
        let (gate, (sender, opened)) = (device().new_signal(0)?, mpsc::channel());
        assert_eq!(reader.download(&y)?, [0; 4]);
        stalled.wait_value(&gate, Until::Equals(1))?;
        stalled.fill(&mut late, 1)?;
        stream.copy(&late, &mut y)?;
        thread::scope(|scope| {
            scope.spawn(|| sender.send(reader.download(&x)));
            let found = opened.recv_timeout(std::time::Duration::from_secs(60));
            gate.set(1);
            assert_eq!(found.unwrap()?, model);
            stream.synchronize()
        })
    });
}

#[test]
#[ignore = "needs a CUDA driver"]
fn giving_out_the_handle_ends_batching_unless_it_is_for_commits() -> Result<()> {
    let (stream, mut x, mut model) = holding_a_step::<4>()?;
    // SAFETY: the handle is only compared.
    let handle = unsafe { stream.to_raw_for_commits() };
    let used = LaunchRecorder::new(&stream, "library")
        .preflight()?
        .commit(|used| used)?;
    assert!(used == handle && stream.is_batched());
    step(&stream, &mut x, &mut model, 7)?;
    stream.to_raw()?;
    let counted = stream.batch_counters();
    step(&stream, &mut x, &mut model, 7)?;
    assert_eq!(stream.download(&x)?, model);
    assert!(!stream.is_batched() && counted.replayed == 3 && stream.batch_counters() == counted);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn checks_fail_at_the_call_and_leave_the_batch_whole() -> Result<()> {
    let (stream, mut x, model) = holding_a_step::<4>()?;
    let short = self::stream().zeros(1)?;
    let refused = mix::launch(&stream, (1, Some(&short), None, &mut x));
    assert!(matches!(refused, Err(Error::TooShort { .. })));
    stream.flush()?;
    assert_eq!(stream.batch_counters().replayed, 2);
    assert_eq!(stream.download(&x)?, model);

    let both = device().new_stream_with(StreamOptions::new().batched(true).blocking(true));
    assert!(matches!(both, Err(Error::BatchedAndBlocking { .. })));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn the_same_code_can_be_captured_on_a_batched_stream() -> Result<()> {
    let (stream, x, mut model) = holding_a_step::<4>()?;
    let mut graph = stream.capture(x, |x, stream| {
        step(stream, x, &mut model, 9)?;
        stream.flush()
    })?;
    graph.launch(&stream)?;
    assert_eq!(stream.download(graph.resources())?, model);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_program_that_never_flushes_is_cut_at_the_size_limit() -> Result<()> {
    let (stream, mut model) = (batched(), [0; 1]);
    let mut x = stream.zeros(1)?;
    stream.flush()?;
    (0..3 * 1024).try_for_each(|_| step(&stream, &mut x, &mut model, 5))?;
    let counted = stream.batch_counters();
    assert!(
        counted.operations == 1 + 64 + 256 + 1024 + 2 * 4096 && counted.replayed == 1,
        "{counted:?}"
    );
    assert_eq!(stream.download(&x)?, model);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_long_step_is_cut_at_the_same_places_each_time() -> Result<()> {
    for (launches, parts) in [(64, 1), (68, 2), (320, 2), (340, 3)] {
        let (stream, mut model) = (batched(), [0; 1]);
        let mut x = stream.zeros(1)?;
        stream.flush()?;
        for salt in 0..4 {
            (0..launches / 4).try_for_each(|_| step(&stream, &mut x, &mut model, salt))?;
            stream.flush()?;
        }
        let counted = stream.batch_counters();
        assert_eq!(
            (counted.new, counted.graphs, counted.replayed),
            (parts, parts, 3 * parts),
            "{launches}"
        );
        assert_eq!(counted.unflushed, 0);
        assert_eq!(stream.download(&x)?, model);
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_node_is_updated_when_its_address_has_passed_to_a_new_allocation() {
    // Alone, so that no other test takes the address in between.
    alone(|| {
        let (stream, pool) = (batched(), device().new_pool()?);
        pool.set_cache_limit(0);
        for _ in 0..6 {
            let (mut x, mut model) = (stream.zeros_in(&pool, 4)?, [0; 4]);
            stream.flush()?;
            step(&stream, &mut x, &mut model, 7)?;
            stream.flush()?;
            assert_eq!(stream.download(&x)?, model);
            drop(x);
            stream.synchronize()?;
        }
        let counted = stream.batch_counters();
        assert_eq!((counted.graphs, counted.updated_nodes), (1, 4 * 4));
        Ok(())
    });
}
