//! Finds the bytes behind a generic address.

use super::{Machine, Outcome, Stop};
use crate::program::{Addressing, Peer, Window};
use crate::{FaultKind, Memory, Space};

/// All the memory that a warp can reach.
pub(super) struct Spaces<'a, M> {
    global: &'a mut M,
    params: &'a [u8],
    grid: &'a mut [u8],
    shared: &'a mut [u8],
    peers: &'a mut [Vec<u8>],
    local: &'a mut [Vec<u8>; 32],
}

impl<M> Machine<'_, M> {
    pub(super) fn spaces<'a>(
        &'a mut self,
        shared: &'a mut [u8],
        local: &'a mut [Vec<u8>; 32],
    ) -> Spaces<'a, M> {
        Spaces {
            global: self.memory,
            params: self.launch.params,
            grid: &mut self.grid_words,
            shared,
            peers: &mut self.peers,
            local,
        }
    }
}

/// The space that a generic address is in, and the address within it.
pub(super) fn locate(address: u64) -> (Space, u64) {
    match Window::containing(address) {
        None | Some(Window::Grid) => (Space::Global, address),
        Some(Window::Shared) => (Space::Shared, address % Window::SIZE),
        Some(Window::Local) => (Space::Local, address % Window::SIZE),
        Some(Window::Param) => (Space::Param, address % Window::SIZE),
    }
}

/// The window that an access goes to. A global access to a window's address is for [`Memory`] to refuse.
#[inline]
fn window(addressing: Addressing, address: u64) -> Option<Window> {
    Window::containing(address)
        .filter(|&window| addressing != Addressing::Global || window == Window::Grid)
}

fn within_window(address: u64, size: usize) -> std::ops::Range<usize> {
    let offset = (address % Window::SIZE) as usize;
    offset..offset + size
}

fn out_of_bounds<E>(address: u64, size: usize, lane: usize) -> Stop<E> {
    let (space, address) = locate(address);
    Stop {
        kind: FaultKind::OutOfBounds {
            space,
            address,
            size: size as u32,
        },
        lane,
    }
}

fn refused<E>(lane: usize) -> impl FnOnce(E) -> Stop<E> {
    move |error| Stop {
        kind: FaultKind::Memory(error),
        lane,
    }
}

impl<M: Memory> Spaces<'_, M> {
    #[inline]
    fn writable(
        &mut self,
        addressing: Addressing,
        window: Window,
        address: u64,
        size: usize,
        lane: usize,
    ) -> Outcome<&mut [u8], M> {
        let bytes = match window {
            Window::Shared => {
                if addressing != Addressing::Within(window)
                    && let Some(rank) = Peer::of(address)
                {
                    return self.of_peer(rank, Peer::address(address, None), size, lane);
                }
                &mut *self.shared
            }
            Window::Local => &mut self.local[lane],
            Window::Grid => &mut *self.grid,
            Window::Param => {
                return Err(Stop::invalid("a kernel's parameters are read-only", lane));
            }
        };
        bytes
            .get_mut(within_window(address, size))
            .ok_or_else(|| out_of_bounds(address, size, lane))
    }

    #[cold]
    fn of_peer(
        &mut self,
        rank: usize,
        address: u64,
        size: usize,
        lane: usize,
    ) -> Outcome<&mut [u8], M> {
        let why = match self.peers.get_mut(rank) {
            None => format!("the cluster has no block of rank {rank}"),
            Some(bytes) if bytes.is_empty() => {
                format!("the block of rank {rank} has ended, or has no shared memory")
            }
            Some(bytes) => {
                let found = bytes.get_mut(within_window(address, size));
                return found.ok_or_else(|| out_of_bounds(address, size, lane));
            }
        };
        Err(Stop::invalid(why, lane))
    }

    #[inline]
    pub fn read(
        &mut self,
        addressing: Addressing,
        address: u64,
        lane: usize,
        bytes: &mut [u8],
    ) -> Outcome<(), M> {
        let size = bytes.len();
        match window(addressing, address) {
            None => self.global.load(address, bytes).map_err(refused(lane))?,
            Some(Window::Param) => {
                let found = self.params.get(within_window(address, size));
                bytes.copy_from_slice(found.ok_or_else(|| out_of_bounds(address, size, lane))?);
            }
            Some(window) => {
                bytes.copy_from_slice(self.writable(addressing, window, address, size, lane)?)
            }
        }
        Ok(())
    }

    #[inline]
    pub fn write(
        &mut self,
        addressing: Addressing,
        address: u64,
        lane: usize,
        bytes: &[u8],
    ) -> Outcome<(), M> {
        match window(addressing, address) {
            None => self.global.store(address, bytes).map_err(refused(lane))?,
            Some(window) => self
                .writable(addressing, window, address, bytes.len(), lane)?
                .copy_from_slice(bytes),
        }
        Ok(())
    }

    /// `change` is also told whether the bytes are in shared memory.
    pub fn update(
        &mut self,
        addressing: Addressing,
        address: u64,
        lane: usize,
        size: usize,
        change: impl FnOnce(&mut [u8], bool),
    ) -> Outcome<(), M> {
        match window(addressing, address) {
            None => self
                .global
                .atomic(address, size, |bytes| change(bytes, false))
                .map_err(refused(lane))?,
            Some(Window::Local) => {
                return Err(Stop::invalid("atomics do not work on local memory", lane));
            }
            Some(window) => change(
                self.writable(addressing, window, address, size, lane)?,
                window == Window::Shared,
            ),
        }
        Ok(())
    }
}
