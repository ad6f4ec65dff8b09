//! Events for `tracing`, and the timeline.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::mpsc::{self, Sender};

use kernelbind::{Result, Timeline};
use kernelbind_tests::{LARGE, SLOW, alone, batched, mix, slow_copy, streams};
use serde_json::Value;
use tracing::field::Field;
use tracing::{Event, Metadata, Subscriber, span};

type Fields = BTreeMap<&'static str, String>;

struct Listener(Sender<Fields>);

impl Subscriber for Listener {
    fn event(&self, event: &Event<'_>) {
        let mut fields = Fields::from([("target", event.metadata().target().into())]);
        event.record(&mut |field: &Field, value: &dyn Debug| {
            fields.insert(field.name(), format!("{value:?}").trim_matches('"').into());
        });
        self.0.send(fields).unwrap();
    }

    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

fn is_at(site: &str, line: u32) -> bool {
    site.starts_with(&format!("{}:{line}:", file!()))
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_wait_names_both_operations_their_lines_the_argument_and_the_bytes() {
    alone(|| {
        let [a, b] = streams();
        let (source, mut x, mut y) = (a.zeros(8)?, a.zeros(16)?, b.zeros(8)?);
        let (sender, events) = mpsc::channel();
        let first = line!() + 2;
        tracing::subscriber::with_default(Listener(sender), || {
            slow_copy::launch(&a, (SLOW, &source, &mut x.slice_mut(..8)))?;
            mix::launch(&b, (1, None, Some(&x.slice(6..)), &mut y))?;
            b.fill(&mut y, 0)
        })?;

        let [slow, wait, mixed, fill] = &Vec::from_iter(events)[..] else {
            panic!("expected three operations and one wait");
        };
        let values = |fields: &Fields, names: &[&str]| {
            Vec::from_iter(names.iter().map(|name| fields[name].clone())).join("; ")
        };
        assert_eq!(
            values(
                wait,
                &[
                    "target",
                    "operation",
                    "argument",
                    "bytes",
                    "earlier_operation",
                    "earlier_argument"
                ]
            ),
            "kernelbind::wait; launch of `mix`; b; 24..32; launch of `slow_copy`; to"
        );
        assert!(
            is_at(&wait["earlier_site"], first)
                && is_at(&wait["site"], first + 1)
                && is_at(&fill["site"], first + 2)
        );
        assert_eq!(
            [&wait["earlier_stream"], &wait["stream"]],
            [&slow["stream"], &mixed["stream"]]
        );
        assert!(
            wait["message"].ends_with("it reads bytes 24..32 as `b`, which that writes as `to`")
        );
        assert_eq!(
            values(mixed, &["target", "uses"]),
            "kernelbind::operation; reads `b` 24..64, writes `out` 0..32"
        );
        Ok(())
    });
}

#[test]
#[ignore = "needs a CUDA driver"]
fn each_batch_says_why_it_was_sent_and_how() {
    alone(|| {
        let stream = batched();
        let [mut x, mut y] = [stream.zeros(8)?, stream.zeros(8)?];
        stream.synchronize()?;
        // The first launch takes `salt`. With `reads_x`, the launches on `y` follow those on `x`.
        let mut step = |launches: u32, salt: u32, reads_x: bool| {
            for index in 0..launches {
                if index < 2 {
                    mix::launch(
                        &stream,
                        (if index == 0 { salt } else { 0 }, None, None, &mut x),
                    )?;
                } else {
                    mix::launch(&stream, (0, reads_x.then_some(&*x), None, &mut y))?;
                }
            }
            Result::<()>::Ok(())
        };
        let (sender, events) = mpsc::channel();
        tracing::subscriber::with_default(Listener(sender), || {
            for (salt, reads_x) in [(1, false), (2, false), (3, false), (3, true)] {
                step(4, salt, reads_x)?;
                stream.flush()?;
            }
            step(65, 0, false)?;
            stream.synchronize()
        })?;

        let batches = events
            .iter()
            .filter(|fields| fields["target"] == "kernelbind::batch");
        let said = Vec::from_iter(batches.map(|fields| {
            let (stream, operations) = (&fields["stream"], &fields["operations"]);
            let start = format!("stream {stream} sent a batch of {operations} operations ");
            let rest = fields["message"].strip_prefix(&start).unwrap();
            format!("{operations} {rest}")
        }));
        assert_eq!(
            said,
            [
                "4 at a flush: launched singly, since it has not been seen before",
                "4 at a flush: made a new graph, since it was seen before",
                "4 at a flush: replayed, with 1 nodes updated",
                "4 at a flush: made a new graph, since its memory needs an edge that the graph lacked",
                "64 at the size limit: launched singly, since it has not been seen before",
                "1 because something had to follow it: launched singly, since it is too short for a graph",
            ]
        );
        Ok(())
    });
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_timeline_has_a_row_for_each_stream_and_an_arrow_for_each_wait() {
    alone(|| {
        let [a, b, c] = streams();
        let (source, mut x, mut y) = (a.zeros(LARGE)?, a.zeros(LARGE)?, b.zeros(LARGE)?);
        let timeline = Timeline::start(a.device())?;
        slow_copy::launch(&a, (SLOW, &source, &mut x))?;
        b.copy(&x, &mut y)?;
        c.wait_for(&b.event()?)?;
        let trace: Value = serde_json::from_str(&timeline.finish()?).unwrap();

        let events = trace["traceEvents"].as_array().unwrap();
        let of_kind = |kind| Vec::from_iter(events.iter().filter(|event| event["ph"] == kind));
        let (operations, tails, heads) = (of_kind("X"), of_kind("s"), of_kind("f"));
        let names = Vec::from_iter(operations.iter().map(|event| &event["name"]));
        assert_eq!(
            names,
            [
                "launch of `slow_copy`",
                "copy",
                "recording an event",
                "waiting for an event"
            ]
        );
        assert_eq!((of_kind("M").len(), tails.len(), heads.len()), (4, 2, 2));

        let number = |event: &Value, key| event[key].as_f64().unwrap();
        let (slow, copy) = (operations[0], operations[1]);
        assert!(
            number(slow, "dur") > 0.0
                && number(copy, "ts") >= number(slow, "ts") + number(slow, "dur") - 0.01
        );
        assert_eq!(
            [&tails[0]["tid"], &heads[0]["tid"], &tails[0]["id"]],
            [&slow["tid"], &copy["tid"], &heads[0]["id"]]
        );
        assert_eq!([&heads[0]["name"], &heads[1]["name"]], ["from", "event"]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a CUDA driver"]
fn an_empty_timeline_is_valid() {
    alone(|| -> Result<()> {
        let [a] = streams();
        let trace: Value = serde_json::from_str(&Timeline::start(a.device())?.finish()?).unwrap();
        assert_eq!(trace["traceEvents"][0]["args"]["name"], a.device().name());
        Ok(())
    });
}
