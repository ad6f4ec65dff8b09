//! A decoded kernel: what `decode` makes and `machine` runs.

use crate::Param;
use crate::lanes::{Compute, Row, Source};
use crate::matrix::MatrixOp;
use crate::types::Integer;

pub(crate) struct Program {
    /// The kernel comes first.
    pub functions: Vec<Function>,
    /// Where dynamic shared memory starts.
    pub dynamic_shared: usize,
    /// The line that declares the kernel.
    pub line: u32,
    /// Whether any function has an [`Op::GridWait`].
    pub has_grid_wait: bool,
}

pub(crate) struct Function {
    /// What a pointer to it holds.
    pub address: u64,
    /// Ends with an unguarded return.
    pub code: Vec<Step>,
    pub constants: Vec<Row>,
    pub registers: usize,
    /// The local memory of one call, which includes `params` and `results`.
    pub frame_size: usize,
    pub frame_align: usize,
    pub params: Vec<Param>,
    pub results: Vec<Param>,
}

/// One PTX instruction is one step, or a few.
pub(crate) struct Step {
    pub op: Op,
    /// A predicate, and the value of it that lets a lane take part.
    pub guard: Option<(usize, bool)>,
    pub targets: Vec<usize>,
    pub sources: Vec<Source>,
    pub line: u32,
    /// True for one step of each instruction.
    pub counts: bool,
}

pub(crate) enum Op {
    Compute(Compute),
    Special(Special),
    /// The source is the address, and there is a target for each element.
    Load(Access),
    /// The sources are the address and then each element.
    Store(Access),
    /// The sources are the address and two operands, and the target gets the old value.
    Atomic(Access, Update),
    Branch(usize),
    /// The source, if any, points to the callee.
    Call(Box<Call>),
    Return,
    Exit,
    Trap,
    /// The sources are the member mask and then the operands.
    Meet(Meeting),
    /// The sources are the barrier's number, its count of threads (zero for all) and a predicate.
    Barrier(Barrier),
    ClusterArrive,
    ClusterWait,
    /// `griddepcontrol.wait`.
    GridWait,
    /// The sources are the two addresses, and how many bytes to read before the rest are zeros.
    StartCopies(Box<AsyncCopy>),
    CommitCopies,
    /// Waits for all but this many of the latest groups.
    LandCopies(u32),
    Tensor(TensorOp),
    Matrix(Box<MatrixOp>),
    /// Hints that the thread is waiting for another.
    Poll,
    Nothing,
}

/// Makes a new value from the old one and two operands. The flag says whether the memory is shared.
pub(crate) type Update = Box<dyn Fn([u64; 3], bool) -> u64 + Send + Sync>;

#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub addressing: Addressing,
    pub offset: i64,
    pub element: Integer,
    /// Whether a loop around it may be waiting for another thread.
    pub polls: bool,
    /// Whether it promises that nothing writes the memory during the kernel. The assembler may then move it anywhere.
    pub is_non_coherent: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Addressing {
    Generic,
    Global,
    Within(Window),
    /// The shared memory of any block in the cluster.
    Cluster,
}

pub(crate) struct AsyncCopy {
    pub to: Access,
    pub from: Access,
    pub size: usize,
}

/// A copy through a tensor map, or an `mbarrier` instruction. The first source is the barrier's address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TensorOp {
    /// The other sources are the tile's shared address, the map's generic address, and the coordinates.
    Load,
    /// The same as for a load. It has no barrier, and ignores the first source.
    Store,
    /// The second source is the number of arrivals in a phase.
    Init,
    /// The second source is a number of bytes to wait for.
    Expect,
    /// An `Expect`, and then one arrival.
    Arrive,
    /// The second source is a phase's parity, and the target says whether that phase is over.
    Wait,
}

/// Another block of the cluster. The top byte of a shared address is its rank plus one, or zero for a block's own.
pub(crate) struct Peer;

impl Peer {
    const SHIFT: u32 = 24;

    /// The rank that a shared or generic address names.
    pub fn of(address: u64) -> Option<usize> {
        ((address as u32 >> Self::SHIFT) as usize).checked_sub(1)
    }

    /// The same place in the block of this rank, or in the block at hand.
    pub fn address(address: u64, rank: Option<u32>) -> u64 {
        let tag = rank.map_or(0, |rank| u64::from(rank.min(0xfe)) + 1);
        address & !(0xff << Self::SHIFT) | tag << Self::SHIFT
    }
}

/// Memory that the interpreter holds. Each kind has a range of generic addresses; all the others are global.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Window {
    Shared,
    Local,
    Param,
    /// The words that the driver gives a cooperative launch for its barrier.
    Grid,
}

impl Window {
    pub const SIZE: u64 = 1 << 32;
    const FIRST: u64 = 0x2000_0000_0000;
    const ALL: [Self; 4] = [Self::Shared, Self::Local, Self::Param, Self::Grid];

    pub fn base(self) -> u64 {
        Self::FIRST + self as u64 * Self::SIZE
    }

    pub fn containing(address: u64) -> Option<Self> {
        Self::ALL
            .get((address.wrapping_sub(Self::FIRST) / Self::SIZE) as usize)
            .copied()
    }
}

/// What a pointer to the module's function of this index holds.
pub(crate) fn function_address(index: usize) -> u64 {
    0x2100_0000_0000 + index as u64 * 16
}

/// A value that comes from the launch or the thread's place in it.
#[derive(Clone, Copy)]
pub(crate) enum Special {
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    ClusterSize(usize),
    ClusterBlocks,
    /// The block's place in its cluster.
    Rank,
    HasClusters,
    Lane,
    Warp,
    ActiveMask,
    DynamicShared,
    Clock,
    /// The address of [`Window::Grid`], or zero unless the launch is cooperative.
    GridWords,
    /// The local address of the current call's frame.
    Frame,
    Variable(usize),
}

/// The places of a call's arguments and results in the caller's frame.
pub(crate) struct Call {
    pub callee: Callee,
    pub arguments: Vec<Param>,
    pub results: Vec<Param>,
}

#[derive(Clone, Copy)]
pub(crate) enum Callee {
    Function(usize),
    Pointer,
    Printf,
    AssertFail,
}

/// An operation that waits for the lanes in a member mask. Lanes may meet from different instructions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meeting {
    Sync,
    Elect,
    Shuffle(Shuffle),
    All,
    Any,
    Uniform,
    Ballot,
    MatchAny(Integer),
    MatchAll(Integer),
    Reduce(Reduction, Integer),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reduction {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
}

impl Reduction {
    pub const NAMES: [(&str, Self); 6] = [
        ("add", Self::Add),
        ("min", Self::Min),
        ("max", Self::Max),
        ("and", Self::And),
        ("or", Self::Or),
        ("xor", Self::Xor),
    ];

    pub fn apply(self, ty: Integer, a: u64, b: u64) -> u64 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Min => ty.value(a).min(ty.value(b)) as u64,
            Self::Max => ty.value(a).max(ty.value(b)) as u64,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Barrier {
    Sync,
    Arrive,
    Count,
    All,
    Any,
}
