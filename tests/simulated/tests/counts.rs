//! The driver calls that everyday work costs.

use kernelbind::{PagePool, Pointees, Result};
use kernelbind_sim_control::Calls;
use kernelbind_simulated::{calls, queued_work, simulator};
use kernelbind_tests::pages::{PagedJob, mix_pages, set_of};
use kernelbind_tests::{alone, device, mix, stream, streams};

fn listed(calls: &Calls) -> Vec<(&str, u64)> {
    let mut list: Vec<_> = calls.iter().filter(|(_, count)| *count > 0).collect();
    list.sort_unstable();
    list
}

#[test]
#[ignore = "needs the simulated driver"]
fn with_one_stream_a_launch_is_one_call() {
    alone(|| {
        let only = stream();
        let (mut x, mut y) = (only.zeros(4)?, only.zeros(4)?);
        // A stream that has come and gone leaves no lasting cost.
        stream().copy(&x, &mut y)?;
        only.copy(&y, &mut x)?;
        let made = calls(|| {
            (0..1000).try_for_each(|_| {
                mix::launch(&only, (1, Some(&x), None, &mut y))
                    .and(mix::launch(&only, (1, None, None, &mut x)))
            })
        });
        assert_eq!(listed(&made), [("cuLaunchKernelEx", 2000)]);
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn a_replay_is_one_call_and_so_is_an_update() {
    alone(|| {
        let only = stream();
        let mut graph = only.capture(only.zeros(4)?, |x, stream| {
            (0..9).try_for_each(|_| mix::launch(stream, (1, None, None, x)))
        })?;
        let node = graph.kernel_nodes::<mix::Kernel>()[4];
        let made = calls(|| {
            graph.update_kernel(node, |x, slot| mix::bind(slot, (2, None, None, x)))?;
            graph.launch(&only)
        });
        assert_eq!(
            listed(&made),
            [("cuGraphExecKernelNodeSetParams", 1), ("cuGraphLaunch", 1)]
        );
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn a_handoff_is_one_event_and_one_wait_and_nothing_is_waited_for_twice() -> Result<()> {
    let [a, b, c] = streams();
    let (mut x, mut y, mut z) = (a.zeros(4)?, b.zeros(4)?, c.zeros(4)?);
    let mut handoffs = |count| {
        calls(|| {
            (0..count).try_for_each(|_| {
                [&b, &a]
                    .iter()
                    .try_for_each(|on| mix::launch(on, (1, None, None, &mut x)))
            })
        })
    };
    handoffs(3000);
    let made = handoffs(3000);
    assert_eq!(
        ["cuLaunchKernelEx", "cuEventRecord", "cuStreamWaitEvent"].map(|name| made.get(name)),
        [6000; 3]
    );
    assert!(
        made.get("cuEventQuery") < 200 && made.get("cuEventCreate") < 600,
        "{made:?}"
    );

    mix::launch(&b, (1, Some(&x), None, &mut y))?;
    let made = calls(|| (0..3).try_for_each(|_| mix::launch(&c, (1, Some(&x), Some(&y), &mut z))));
    assert_eq!(made.get("cuStreamWaitEvent"), 1);
    Ok(())
}

#[test]
#[ignore = "needs the simulated driver"]
fn a_dropped_buffer_is_reused_with_no_call() -> Result<()> {
    let ([a, _other], pool) = (streams(), device().new_pool()?);
    drop(a.zeros_in::<u8>(&pool, 4096)?);
    // SAFETY: the buffers are never read.
    let made =
        calls(|| (0..100).try_for_each(|_| unsafe { a.uninit_in::<u32>(&pool, 1024) }.map(drop)));
    assert_eq!(listed(&made), []);
    Ok(())
}

#[test]
#[ignore = "needs the simulated driver"]
fn refused_and_empty_work_queues_nothing() -> Result<()> {
    let [a, b] = streams();
    let (short, mut out) = (a.zeros(3)?, a.zeros(4)?);
    let made = calls(|| {
        assert!(
            mix::launch(&b, (1, Some(&short), None, &mut out)).is_err()
                && b.copy(&short, &mut out).is_err()
        );
        mix::launch(&b, (1, Some(&short), None, &mut out.slice_mut(..0)))?;
        b.fill(&mut out.slice_mut(2..2), 1)?;
        b.download(&b.zeros::<u8>(0)?).map(drop)
    });
    assert_eq!(queued_work(&made), 0, "{made:?}");
    Ok(())
}

#[test]
#[ignore = "needs the simulated driver"]
fn a_module_is_loaded_once_on_first_use() {
    alone(|| {
        let stream = kernelbind::Device::new(0)?.new_stream()?;
        assert_eq!(simulator().live().modules(), 0);
        let launch = || mix::launch(&stream, (1, None, None, &mut stream.zeros(1)?));
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| launch().unwrap())));
        assert_eq!(simulator().live().modules(), 1);
        // This preloads a second module and four kernels, each of which has two variants.
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(device)));
        assert_eq!(simulator().live().modules(), 2 + 4 * 2);
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn when_memory_runs_out_the_cache_makes_room() {
    alone(|| {
        let [a, b] = streams();
        simulator().set_memory_limit(Some(10_000));
        let mut x = a.zeros::<u32>(1500)?;
        mix::launch(&b, (1, None, None, &mut x))?;
        drop(x);
        assert_eq!(a.download(&a.zeros::<u32>(2000)?)?, [0; 2000]);
        assert!(simulator().findings().is_empty());
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn a_launch_whose_pages_have_passed_on_gets_an_event_before_the_next() -> Result<()> {
    let [stream, _other] = streams();
    let pool = PagePool::new(stream.zeros(2)?, 1)?;
    let mut set = set_of(&pool, 2)?;
    let first_page = &set.pages()[..1];
    let (from, to) = (stream.upload(first_page)?, stream.upload(first_page)?);
    let events_of_a_launch = |set: &mut _| {
        let job = PagedJob::new(&pool, 1, &from, &to);
        let pages = Pointees::new().write_pages([set]);
        // SAFETY: the tables name the set's first page.
        calls(|| unsafe { mix_pages::launch(&stream, (0, job, pages)) }).get("cuEventRecord")
    };
    events_of_a_launch(&mut set);
    events_of_a_launch(&mut set);
    assert_eq!(events_of_a_launch(&mut set), 0);
    set.truncate(1);
    assert_eq!(events_of_a_launch(&mut set), 1);
    Ok(())
}

#[test]
#[ignore = "needs the simulated driver"]
fn a_batch_that_ends_at_the_size_limit_gets_an_event() -> Result<()> {
    let (stream, _other) = (kernelbind_tests::batched(), stream());
    let mut x = stream.zeros(2)?;
    stream.synchronize()?;
    let mut events = |launches| {
        let launch = |_| mix::launch(&stream, (1, None, None, &mut x.slice_mut(1..)));
        calls(|| (0..launches).try_for_each(launch)).get("cuEventRecord")
    };
    assert_eq!((events(64), events(1)), (0, 1));
    Ok(())
}
