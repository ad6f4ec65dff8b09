//! The output of `cargo kernelbind declare`, which must compile as it is and without a warning.

// With `DOCS_RS` there is no kernel to give a declaration its docs.
#![cfg_attr(not(doc), deny(warnings))]
// The fields of a struct have no docs, as they have none in the manifest.
#![allow(missing_docs)]

/// candle-kernels.
pub mod candle {
    include!(concat!(env!("OUT_DIR"), "/candle.rs"));
}

/// xlog-cuda.
pub mod xlog {
    include!(concat!(env!("OUT_DIR"), "/xlog.rs"));
}

/// The sources in `awkward/`. The output is committed, so that a change to it shows in review.
pub mod awkward;
