//! What the builder makes of small sources. CI also runs these with the oldest and the newest nvcc.

mod access;
mod attributes;
mod definitions;
mod effects;
mod fields;
mod fixture;
mod generated;
mod launchers;
mod options;
mod sources;
mod tensor_cores;
mod types;
