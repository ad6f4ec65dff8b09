//! Many parts of one allocation.

use std::thread;

use kernelbind::{Error, Result, Until, View, ViewMut};
use kernelbind_tests::{
    SLOW, alone, counting, device, exchange, message, mix, slow_copy, stream, streams,
};

#[test]
#[ignore = "needs a CUDA driver"]
fn disjoint_ranges_are_written_together_and_overlapping_ones_are_named() -> Result<()> {
    let stream = stream();
    let mut x = stream.upload(&counting(0, 6))?;
    let [high, empty, low] = &mut x.disjoint_mut([4..6, 1..1, 0..2])?[..] else {
        panic!("each range has a view");
    };
    assert!(empty.is_empty());
    exchange::launch(&stream, (high, low))?;
    assert_eq!(stream.download(&x)?, [4, 5, 2, 3, 0, 1]);

    let text = message(x.disjoint_mut([3..6, 0..1, 1..4]));
    assert!(text.contains("1..4 and 3..6 overlap"), "{text}");
    assert!(matches!(
        x.disjoint_mut([0..1, 5..7]),
        Err(Error::OutOfBounds { end: 7, .. })
    ));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn consumed_views_can_be_returned() -> Result<()> {
    fn words(bytes: ViewMut<'_, u8>) -> Result<(ViewMut<'_, u32>, ViewMut<'_, u32>)> {
        Ok(bytes.into_slice(4..).into_reinterpreted()?.into_split(1))
    }
    fn last_word(bytes: View<'_, u8>) -> Result<View<'_, u32>> {
        bytes.into_slice(4..).into_split(4).1.into_reinterpreted()
    }
    let stream = stream();
    let mut bytes = stream.upload(&[1u8; 12])?;
    let (from, mut to) = words(bytes.slice_mut(..))?;
    mix::launch(&stream, (0, Some(&from), None, &mut to))?;
    assert_eq!(
        stream.download(&last_word(bytes.slice(..))?)?,
        [0x0101_0101 * 38]
    );
    assert!(matches!(
        words(bytes.slice_mut(1..9)),
        Err(Error::Reinterpret { .. })
    ));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn owned_parts_keep_the_memory_until_the_last_is_dropped_and_its_uses_are_over() -> Result<()> {
    let [a, b] = streams();
    let pool = device().new_pool()?;
    let (first, rest) = a.zeros_in::<u8>(&pool, 12)?.into_split(4);
    let (mut second, third) = rest.into_reinterpreted::<u32>()?.into_split(1);
    drop((first, third));
    assert_eq!(pool.used_bytes(), 12);

    let source = a.upload(&[5])?;
    let theirs = b.clone();
    let worker = thread::spawn(move || slow_copy::launch(&theirs, (SLOW, &source, &mut second)));
    worker.join().unwrap()?;
    assert_eq!(pool.used_bytes(), 0);
    let next = a.upload_in(&pool, &[7u32; 3])?;
    b.synchronize()?;
    assert_eq!(a.download(&next)?, [7; 3]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn owned_parts_do_not_order_each_other() {
    alone(|| {
        let [stalled, free] = streams();
        let (mut first, mut second) = free.zeros::<u32>(2)?.into_split(1);
        free.synchronize()?;
        let signal = device().new_signal(0)?;
        stalled.wait_value(&signal, Until::Reaches(1))?;
        mix::launch(&stalled, (1, None, None, &mut first))?;
        mix::launch(&free, (2, None, None, &mut second))?;
        free.synchronize()?;
        signal.set(1);
        assert_eq!(
            [free.download(&first)?, free.download(&second)?],
            [[1], [2]]
        );
        Ok(())
    });
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_refused_reinterpretation_hands_the_buffer_back() -> Result<()> {
    let stream = stream();
    let refused = stream.upload(&[1u8, 2, 3])?.into_reinterpreted::<u16>();
    let (error, buffer) = refused.unwrap_err().into_parts();
    assert!(matches!(error, Error::Reinterpret { bytes: 3, .. }));
    assert_eq!(stream.download(&buffer)?, [1, 2, 3]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn graphs_take_turns_writing_a_buffer_that_neither_holds() -> Result<()> {
    let [a, b] = streams();
    let mut shared = a.zeros::<u32>(1)?;
    let slow = a.capture((a.upload(&[3])?, &mut shared), |(own, shared), stream| {
        slow_copy::launch(stream, (SLOW, own, shared))
    })?;
    let mut slow = slow.map_resources(|(own, _)| own);
    let quick = a.capture(&mut shared, |shared, stream| {
        mix::launch(stream, (1, None, None, shared))
    })?;
    let mut quick = quick.map_resources(drop);
    for _ in 0..2 {
        slow.launch_with(&a, &mut shared)?;
        quick.launch_with(&b, &mut shared)?;
        assert_eq!(a.download(&shared)?, [94]);
    }

    assert!(message(quick.launch(&a)).contains("is not among the graph's resources"));
    assert!(message(quick.launch_with(&a, &shared)).contains("only share it"));
    let mut other = a.zeros::<u32>(1)?;
    assert!(message(quick.launch_with(&a, &mut other)).contains("is not among"));
    assert_eq!(a.download(&shared)?, [94]);
    Ok(())
}
