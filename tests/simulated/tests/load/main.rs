//! Under load nothing blocks and nothing grows, on the usual driver and on others.

mod blocking;
mod other_drivers;
mod pending;
mod pinned;
