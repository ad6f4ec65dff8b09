//! The same launcher as the other crate's, with another factor.

use kernelbind::{Stream, kernel};

#[kernel]
unsafe extern "C" {
    /// Sets `y` to three times `x`.
    #[launcher]
    pub safe fn scale(
        x: &[i32],
        #[len(n)] y: &mut [i32],
        #[from(x.len())] n: i32,
        #[stream] stream: Stream,
    );
}
