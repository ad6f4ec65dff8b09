//! What `cargo kernelbind declare` prints for other projects' host launchers, which must compile without a warning.

#![deny(warnings)]

macro_rules! declared {
    ($($(#[$attribute:meta])* $name:ident),*) => {$(
        $(#[$attribute])*
        pub mod $name {
            include!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".rs"));
        }
    )*};
}

declared!(candle, paged, flash, scan, blas);
declared!(
    #[cfg(feature = "whole")]
    rest_of_candle,
    #[cfg(feature = "whole")]
    rest_of_paged
);
