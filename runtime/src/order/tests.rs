//! Drives the ordering core with random programs and compares it with a naive model.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;
use std::ops::Range;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::{
    Allocation, Backend, EventLog, EventLogs, EventPolicy, Mode, OrderedStream, Stamp, StreamIndex,
};

/// A buffer's number, and what is done to which of its bytes.
type Access = (usize, Range<usize>, Mode);

/// The core, with pretend streams and events. Operations are numbered in the order they are submitted.
struct Machine {
    streams: Vec<OrderedStream>,
    buffers: Vec<(Allocation, usize)>,
    /// The last operation on each stream.
    last: Vec<usize>,
    /// The operation that each event was last recorded after.
    events: RefCell<Vec<usize>>,
    records: Cell<usize>,
    waits: RefCell<Vec<usize>>,
    submitted: usize,
    is_alone: bool,
}

/// One stream of the machine, and how its queries of events are answered.
struct Pretend<'a>(&'a Machine, usize, &'a dyn Fn(usize) -> bool);

impl EventLogs for Pretend<'_> {
    fn log(&self, stream: StreamIndex) -> &EventLog {
        &self.0.streams[stream as usize].log
    }
}

impl Backend for Pretend<'_> {
    type Error = Infallible;

    fn create_event(&self) -> Result<usize, Infallible> {
        let mut events = self.0.events.borrow_mut();
        events.push(usize::MAX);
        Ok(events.len() - 1)
    }

    fn is_done(&self, event: usize) -> Result<bool, Infallible> {
        Ok(self.2(self.0.events.borrow()[event]))
    }

    fn record(&self, event: usize) -> Result<(), Infallible> {
        self.0.records.set(self.0.records.get() + 1);
        self.0.events.borrow_mut()[event] = self.0.last[self.1];
        Ok(())
    }

    fn wait(&self, event: usize) -> Result<(), Infallible> {
        self.0
            .waits
            .borrow_mut()
            .push(self.0.events.borrow()[event]);
        Ok(())
    }

    fn request_flush(&self, stamp: Stamp) -> Result<(), Infallible> {
        let stream = stamp.stream as usize;
        self.0.streams[stream].flush_through(&Pretend(self.0, stream, self.2), stamp.tick)
    }

    fn is_alone(&self) -> bool {
        self.0.is_alone
    }

    fn has_open_batch(&self) -> bool {
        false
    }

    fn send_batch(&self) -> Result<(), Self::Error> {
        Ok(())
    }

    fn lost_event(&self, error: Infallible) {
        match error {}
    }
}

impl Machine {
    fn new(streams: usize, sizes: &[usize]) -> Self {
        Self {
            streams: (0..streams as StreamIndex)
                .map(OrderedStream::new)
                .collect(),
            buffers: sizes
                .iter()
                .map(|&size| (Allocation::new(0, false), size))
                .collect(),
            last: vec![usize::MAX; streams],
            events: RefCell::default(),
            records: Cell::new(0),
            waits: RefCell::default(),
            submitted: 0,
            is_alone: false,
        }
    }

    /// Returns the operations waited for.
    fn submit(
        &mut self,
        stream: usize,
        accesses: &[Access],
        is_alone: bool,
        is_done: &dyn Fn(usize) -> bool,
    ) -> Vec<usize> {
        self.is_alone = is_alone;
        let span = |(buffer, range, _): &Access| {
            let (allocation, size) = &self.buffers[*buffer];
            allocation.span(*size).part(range.start, range.len())
        };
        let spans: Vec<_> = accesses.iter().map(span).collect();
        let accesses: Vec<_> = (accesses.iter().zip(&spans))
            .map(|(&(_, _, mode), span)| super::Access::new("x", span, mode))
            .collect();
        let backend = Pretend(self, stream, is_done);
        let Ok(()) =
            self.streams[stream].submit(&backend, &accesses, None, EventPolicy::Lazy, |_| Ok(()));
        self.last[stream] = self.submitted;
        self.submitted += 1;
        let mut waits = self.waits.take();
        waits.sort_unstable();
        waits
    }

    fn synchronize(&self, stream: usize) {
        Pretend(self, stream, &NEVER).complete(&self.streams[stream].lock().past());
    }
}

const NEVER: fn(usize) -> bool = |_| false;

/// Keeps every operation for ever, with the whole set of those that it follows.
#[derive(Default)]
struct Model {
    operations: Vec<(Vec<Access>, BTreeSet<usize>)>,
    last_on_stream: HashMap<usize, usize>,
    complete: BTreeSet<usize>,
}

fn conflict((a, a_bytes, a_mode): &Access, (b, b_bytes, b_mode): &Access) -> bool {
    let overlap = a_bytes.start.max(b_bytes.start) < a_bytes.end.min(b_bytes.end);
    a == b && overlap && (*a_mode == Mode::Write || *b_mode == Mode::Write)
}

impl Model {
    fn with_past(&self, operation: usize) -> impl Iterator<Item = usize> {
        self.operations[operation]
            .1
            .iter()
            .copied()
            .chain([operation])
    }

    fn finish(&mut self, operation: usize) {
        let done: Vec<usize> = self.with_past(operation).collect();
        self.complete.extend(done);
    }

    fn past_of(&self, stream: usize) -> BTreeSet<usize> {
        self.last_on_stream
            .get(&stream)
            .into_iter()
            .flat_map(|&last| self.with_past(last))
            .collect()
    }

    /// The one smallest set of waits that puts an operation after all it conflicts with.
    fn waits(&self, stream: usize, accesses: &[Access]) -> Vec<usize> {
        let (mut past, mut waits) = (self.past_of(stream), Vec::new());
        for (earlier, (theirs, _)) in self.operations.iter().enumerate().rev() {
            let conflicts = theirs
                .iter()
                .any(|theirs| accesses.iter().any(|ours| conflict(ours, theirs)));
            if conflicts && !past.contains(&earlier) && !self.complete.contains(&earlier) {
                waits.push(earlier);
                past.extend(self.with_past(earlier));
            }
        }
        waits
    }

    fn submit(&mut self, stream: usize, accesses: &[Access], waits: &[usize]) {
        let mut past = self.past_of(stream);
        past.extend(waits.iter().flat_map(|&wait| self.with_past(wait)));
        self.last_on_stream.insert(stream, self.operations.len());
        self.operations.push((accesses.to_vec(), past));
    }
}

/// Up to four accesses that Rust's borrows would allow in one operation.
fn random_accesses(random: &mut SmallRng, sizes: &[usize], whole: f64, writes: f64) -> Vec<Access> {
    let mut accesses: Vec<Access> = Vec::new();
    for _ in 0..random.random_range(0..=4) {
        let buffer = random.random_range(0..sizes.len());
        let size = sizes[buffer];
        let start = random.random_range(0..=size);
        let longest = if random.random() {
            size
        } else {
            size.min(start + 4)
        };
        let bytes = if random.random_bool(whole) {
            0..size
        } else {
            start..random.random_range(start..=longest)
        };
        let access = (
            buffer,
            bytes,
            if random.random_bool(writes) {
                Mode::Write
            } else {
                Mode::Read
            },
        );
        if !accesses.iter().any(|other| conflict(other, &access)) {
            accesses.push(access);
        }
    }
    accesses
}

#[test]
fn random_programs_get_no_missing_and_no_surplus_wait() {
    let (mut waits_seen, queries_seen) = (0, Cell::new(0));
    for seed in 0..400 {
        let random = &mut SmallRng::seed_from_u64(seed);
        let long = seed < 12;
        let streams = random.random_range(if long { 2..=3 } else { 1..=8 });
        let sizes: Vec<usize> = (0..random.random_range(1..=5))
            .map(|_| random.random_range(0..200))
            .collect();
        let (whole, writes) = (
            [0.0, 0.5, 0.9, 1.0][seed as usize % 4],
            random.random_range(0.05..0.8),
        );
        let synchronizes = [0.0, 0.02, 0.2][seed as usize % 3];

        let (mut machine, model) = (
            Machine::new(streams, &sizes),
            RefCell::new(Model::default()),
        );
        let (mut stream, mut accesses) = (0, Vec::new());
        for step in 0..if long { 900 } else { 120 } {
            // Repeats matter, since an operation that replaces the one before spares its event.
            if random.random_bool(0.7) {
                stream = random.random_range(0..streams);
            }
            if random.random_bool(0.8) {
                accesses = random_accesses(random, &sizes, whole, writes);
            }
            let (done, finished) = (random.random(), RefCell::new(Vec::new()));
            let waits = machine.submit(stream, &accesses, false, &|queried| {
                queries_seen.set(queries_seen.get() + 1);
                finished.borrow_mut().extend(Some(queried).filter(|_| done));
                done
            });
            // A query in the midst of planning may or may not come in time to spare a wait.
            let most = model.borrow().waits(stream, &accesses);
            finished
                .take()
                .into_iter()
                .for_each(|operation| model.borrow_mut().finish(operation));
            let least = model.borrow().waits(stream, &accesses);
            assert!(
                least.iter().all(|wait| waits.contains(wait))
                    && waits.iter().all(|wait| most.contains(wait)),
                "seed {seed}, step {step}: stream {stream} with {accesses:?} waited for {waits:?}, not {least:?}"
            );
            assert!(waits.windows(2).all(|pair| pair[0] != pair[1]));
            model.borrow_mut().submit(stream, &accesses, &waits);
            waits_seen += waits.len();

            if random.random_bool(synchronizes) {
                machine.synchronize(stream);
                model.borrow_mut().finish(step);
            }
        }
    }
    assert!(
        waits_seen > 10_000 && queries_seen.get() > 10,
        "only {waits_seen} waits and {queries_seen:?} queries"
    );
}

#[test]
fn one_event_stands_for_all_that_a_lone_stream_did() {
    let mut machine = Machine::new(2, &[8, 8]);
    for buffer in [0, 1, 1] {
        machine.submit(0, &[(buffer, 0..8, Mode::Write)], true, &NEVER);
    }
    assert_eq!(machine.records.get(), 0);
    // The first operation in company replaces only the last one, so the others get their event.
    machine.submit(0, &[(1, 0..8, Mode::Write)], false, &NEVER);
    assert_eq!(
        machine.submit(1, &[(0, 0..8, Mode::Read)], false, &NEVER),
        [2]
    );
    assert_eq!(
        machine.submit(1, &[(1, 0..8, Mode::Read)], false, &NEVER),
        [3]
    );
}

#[test]
fn an_operation_that_nothing_can_depend_on_gets_no_event() {
    let mut machine = Machine::new(2, &[8, 8]);
    let accesses = [(0, 0..8, Mode::Read), (1, 0..8, Mode::Write)];
    for _ in 0..10 {
        machine.submit(0, &accesses, false, &NEVER);
    }
    machine.synchronize(0);
    machine.submit(0, &accesses[..1], false, &NEVER);
    assert_eq!(machine.records.get(), 0);
    machine.submit(0, &accesses[1..], false, &NEVER);
    assert_eq!(machine.records.get(), 1);
    assert_eq!(
        machine.submit(1, &[(0, 0..8, Mode::Write)], false, &NEVER),
        [10]
    );
}

#[test]
fn an_event_in_use_is_not_recorded_again() {
    for pinned in [true, false] {
        let mut machine = Machine::new(1, &[8]);
        let two_operations = |machine: &mut Machine| {
            for _ in 0..2 {
                machine.submit(0, &[(0, 0..4, Mode::Write)], false, &NEVER);
            }
        };
        two_operations(&mut machine);
        let _guard = machine.streams[0].log.event_for(1, drop).filter(|_| pinned);
        machine.synchronize(0);
        two_operations(&mut machine);
        assert_eq!(
            machine.events.take(),
            if pinned { vec![0, 2] } else { vec![2] }
        );
    }
}

#[test]
fn bookkeeping_stays_level_over_many_disjoint_views() {
    for (streams, alone) in [(1, true), (3, false)] {
        let mut machine = Machine::new(streams, &[usize::MAX]);
        for step in 0..200_000 {
            machine.submit(
                step % streams,
                &[(0, 2 * step..2 * step + 1, Mode::Write)],
                alone,
                &|_| true,
            );
            assert!(
                machine.buffers[0].0.tracker.segments() < 4000
                    && machine.events.borrow().len() < 500,
                "step {step}"
            );
        }
    }
}

#[test]
fn among_many_streams_a_turn_is_one_wait_and_its_clock_stays_short() {
    let mut machine = Machine::new(200, &[8]);
    for step in 0..1000usize {
        let waits = machine.submit(step % 200, &[(0, 0..8, Mode::Write)], false, &NEVER);
        assert_eq!(waits, Vec::from_iter(step.checked_sub(1)));
        assert!(machine.streams[step % 200].lock().past().stamps().len() <= 33);
    }
}

#[test]
fn among_many_streams_nothing_is_waited_for_twice() {
    let mut machine = Machine::new(101, &[100]);
    for stream in 0..100 {
        machine.submit(
            stream,
            &[(0, stream..stream + 1, Mode::Write)],
            false,
            &NEVER,
        );
    }
    let read = [(0, 0..99, Mode::Read)];
    assert_eq!(machine.submit(100, &read, false, &NEVER).len(), 99);
    assert!(machine.submit(100, &read, false, &NEVER).is_empty());
}

#[test]
fn a_history_shrinks_again_after_the_device_was_once_far_behind() {
    let mut machine = Machine::new(2, &[usize::MAX; 2]);
    let view = |buffer, step: usize| [(buffer, 2 * step..2 * step + 1, Mode::Write)];
    for step in 0..20_000 {
        machine.submit(step % 2, &view(0, step), false, &NEVER);
    }
    (0..2).for_each(|stream| machine.synchronize(stream));
    for step in 0..20_000 {
        machine.submit(step % 2, &view(1, step), false, &|_| true);
        assert!(
            machine.buffers[1].0.tracker.segments() < 2000,
            "step {step}"
        );
    }
}

#[test]
fn a_lone_stream_records_no_event_for_views_that_recur() {
    let mut machine = Machine::new(1, &[100]);
    for step in 0..10_000 {
        let start = step % 50 * 2;
        machine.submit(0, &[(0, start..start + 1, Mode::Write)], true, &NEVER);
    }
    assert_eq!(machine.records.get(), 0);
}
