//! Launches, streams and memory. These are one program, since each costs time to link and room in the bundle.

mod batches;
mod by_hand;
mod callbacks;
mod carving;
mod conditions;
mod device;
mod errors;
mod faults;
mod launches;
mod memory;
mod new_threads;
mod ordering;
mod pages;
mod pinned;
mod pools;
mod signals;
mod streams;
mod views;
