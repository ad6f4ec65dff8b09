//! The same launcher as the other crate's, with another factor. This crate also renames its dependency.

extern crate gpu as kernelbind;

use gpu::{Stream, kernel};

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
