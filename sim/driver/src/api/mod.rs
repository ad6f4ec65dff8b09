//! The exported C functions, each with the signature and the contract that `cuda.h` gives it.
//!
//! Handles arrive as integers and are looked up, so a bad one is an error. Single results go through
//! [`Out`]. The functions that follow any other pointer are `unsafe`, and rely on that contract.

#![allow(non_snake_case, reason = "the names are CUDA's")]

mod capture;
mod context;
mod control;
mod copy;
mod device;
mod entry;
mod event;
mod executable;
mod function;
mod graph;
mod launch;
mod limit;
mod memory;
mod module;
mod node;
mod node_params;
mod peer;
mod pitched;
mod pool;
mod private;
mod stream;
mod tensor_map;
mod value;

use std::ffi::c_char;
use std::mem::MaybeUninit;

use crate::error::{Error, Result};
use entry::{call, exclusive_call, stream_call, waiting_call};

/// A `CUresult`.
type Status = u32;

/// A pointer to a result, which may be null.
type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

fn required<T>(pointer: Option<T>) -> Result<T> {
    pointer.ok_or(Error::INVALID_VALUE)
}

fn put<T>(out: Out<T>, value: T) -> Result {
    required(out)?.write(value);
    Ok(())
}

fn put_if_wanted<T>(out: Out<T>, value: T) {
    if let Some(out) = out {
        out.write(value);
    }
}

/// # Safety
///
/// `first` must be null or have `count` elements that outlive the result.
unsafe fn array<'a, T>(first: *const T, count: usize) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if first.is_null() => Err(Error::INVALID_VALUE),
        // SAFETY: the caller vouches for them.
        _ => Ok(unsafe { std::slice::from_raw_parts(first, count) }),
    }
}

/// Writes as much of `text` as fits before a NUL, and returns that length.
///
/// # Safety
///
/// `buffer` must be null or have `capacity` writable bytes.
unsafe fn put_text(buffer: *mut c_char, capacity: usize, text: &str) -> usize {
    if buffer.is_null() || capacity == 0 {
        return 0;
    }
    let len = text.len().min(capacity - 1);
    // SAFETY: `len + 1` bytes fit.
    unsafe {
        buffer.copy_from_nonoverlapping(text.as_ptr().cast(), len);
        buffer.add(len).write(0);
    }
    len
}
