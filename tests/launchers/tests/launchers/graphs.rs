//! A launcher's inner work in a capture.

use kernelbind::{Buffer, Error, Result, Stream};
use kernelbind_launchers::*;

use crate::{edges, stream};

fn buffers<const N: usize>(stream: &Stream) -> [Buffer<i32>; N] {
    std::array::from_fn(|_| stream.upload(&[1, 2]).unwrap())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn inner_launches_keep_their_order_and_are_no_barrier() -> Result<()> {
    let [a, b] = [stream(), stream()];
    let mut graph = a.capture(buffers(&a), |[x, y, z], stream| {
        on_default_stream::launch(stream, (x,))?;
        scale::launch(stream, (y, z))?;
        scale::launch(stream, (x, y))
    })?;
    assert_eq!(edges(&graph), [(0, 1), (1, 2), (2, 4), (3, 4)]);
    assert!(
        graph.to_dot().contains("3: scale/multiply"),
        "{}",
        graph.to_dot()
    );
    graph.launch(&a)?;
    graph.launch(&b)?;
    let [_, y, z] = graph.resources();
    assert_eq!(
        (a.download(y)?, a.download(z)?),
        (vec![446, 448], vec![448, 452])
    );
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_replay_keeps_the_temporaries_and_the_host_data_of_the_capture() -> Result<()> {
    let stream = stream();
    let mut graph = stream.capture(buffers(&stream), |[y], stream| {
        assert_eq!(ask::launch(stream, (0,))?.capturing, 1);
        upload_and_scale::launch(stream, (&[10, 20], y))
    })?;
    for _ in 0..2 {
        graph.with_resources_mut(|[y]| stream.fill(y, 0))?;
        graph.launch(&stream)?;
        assert_eq!(stream.download(&graph.resources()[0])?, [20, 40]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_download_or_a_wait_cannot_be_captured() {
    let stream = stream();
    let download = stream.capture(buffers(&stream), |[x], stream| {
        sum_on_host::launch(stream, (x,)).map(drop)
    });
    let wait = stream.capture(buffers(&stream), |[x], stream| {
        // SAFETY: one thread uses one element.
        unsafe { exits_on_error::launch(stream, (x, 1)) }
    });
    for (result, name) in [(download, "sum_on_host"), (wait, "exits_on_error")] {
        let error = Error::from(result.unwrap_err());
        assert!(
            matches!(error, Error::InCapture { .. }) && error.to_string().contains(name),
            "{error}"
        );
    }
}
