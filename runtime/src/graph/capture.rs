//! Making a graph from ordinary calls.

use super::handle::{Graph, Origin};
use super::options::CaptureOptions;
use super::recording::Recording;
use super::resources::Resources;
use crate::error::ErrorWith;
use crate::error::{Error, Operation, Result};
use crate::stream::Stream;

fn capturing<R, E>(
    body: impl FnOnce(&mut R, &Stream) -> Result<(), E>,
) -> impl FnOnce(&Origin, &mut Recording, &mut R) -> Result<(), E> {
    |origin, recording, resources| {
        let stream = origin.stream.on_this_thread();
        recording.record(|| body(resources, &stream))
    }
}

impl Stream {
    /// Makes a graph of what `body` does. None of it runs until [`Graph::launch`].
    ///
    /// Every launch, copy, fill and host callback that this thread calls for in `body`, on any
    /// stream of the device, becomes a node. A node follows those whose memory it conflicts with,
    /// so code written for one stream runs in parallel where it can. A callback, foreign work and a
    /// kernel that follows unlisted pointers are ordered against all other nodes.
    ///
    /// All memory that the nodes use must be in `resources` when `body` returns, or have been
    /// allocated and dropped within it. An upload's bytes are kept by the graph.
    ///
    /// ```
    /// # use kernelbind_docs::saxpy;
    /// # let stream = kernelbind::Device::new(0)?.new_stream()?;
    /// let buffers = (stream.upload(&[1.0, 2.0])?, stream.zeros(2)?);
    /// let mut graph = stream.capture(buffers, |(x, y), stream| saxpy::launch(stream, (2, 1.0, x, y)))?;
    /// for _ in 0..3 {
    ///     graph.launch(&stream)?;
    /// }
    /// assert_eq!(stream.download(&graph.resources().1)?, [3.0, 6.0]);
    /// # Ok::<(), kernelbind::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `body` fails or panics, or uses other memory. A call in it that a graph cannot repeat,
    /// such as a download or `synchronize`, returns [`Error::InCapture`].
    pub fn capture<R: Resources>(
        &self,
        resources: R,
        body: impl FnOnce(&mut R, &Stream) -> Result<()>,
    ) -> Result<Graph<R>, ErrorWith<R>> {
        self.capture_with(CaptureOptions::new(), resources, body)
    }

    /// Like [`capture`](Self::capture), with any type of error, such as `anyhow::Error`. After an error
    /// the resources are dropped, so `?` works whatever they borrow.
    ///
    /// ```
    /// use std::error::Error;
    ///
    /// # let stream = kernelbind::Device::new(0)?.new_stream()?;
    /// let mut graph = stream.try_capture(stream.zeros::<u8>(1)?, |x, stream| -> Result<(), Box<dyn Error>> {
    ///     Ok(stream.fill(x, "7".parse()?)?)
    /// })?;
    /// graph.launch(&stream)?;
    /// assert_eq!(stream.download(graph.resources())?, [7]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn try_capture<R: Resources, E: From<Error>>(
        &self,
        resources: R,
        body: impl FnOnce(&mut R, &Stream) -> Result<(), E>,
    ) -> Result<Graph<R>, E> {
        (self.capture_with(CaptureOptions::new(), resources, body)).map_err(ErrorWith::into_error)
    }

    /// Like [`capture`](Self::capture), with options and any type of error.
    pub fn capture_with<R: Resources, E: From<Error>>(
        &self,
        options: CaptureOptions,
        resources: R,
        body: impl FnOnce(&mut R, &Stream) -> Result<(), E>,
    ) -> Result<Graph<R>, ErrorWith<R, E>> {
        Graph::new(
            self,
            &Operation::new("capture"),
            options,
            resources,
            capturing(body),
        )
    }
}

impl<R: Resources> Graph<R> {
    /// Captures `body` with the graph's stream and options, and has later launches do that instead.
    /// This costs less than a new graph, and does not wait.
    ///
    /// ```
    /// # let stream = kernelbind::Device::new(0)?.new_stream()?;
    /// let mut graph = stream.capture(stream.zeros::<u32>(2)?, |x, stream| stream.fill(x, 1))?;
    /// graph.recapture(|x, stream| stream.fill(x, 2))?;
    /// graph.launch(&stream)?;
    /// assert_eq!(stream.download(graph.resources())?, [2, 2]);
    /// # Ok::<(), kernelbind::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Stream::capture`], and if the nodes differ from the graph's in number, kind or
    /// edges. The driver also refuses a copy whose side moves between host and device, and may
    /// refuse a fill of another size. The graph is then as it was.
    pub fn recapture(&mut self, body: impl FnOnce(&mut R, &Stream) -> Result<()>) -> Result<()> {
        self.try_recapture(body)
    }

    /// Like [`recapture`](Self::recapture), with any type of error.
    pub fn try_recapture<E: From<Error>>(
        &mut self,
        body: impl FnOnce(&mut R, &Stream) -> Result<(), E>,
    ) -> Result<(), E> {
        self.update(capturing(body))
    }
}
