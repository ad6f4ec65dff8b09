//! Executable graphs, and the changes that they allow.

use super::{Graph, Operation, Task};
use crate::order::Clock;
use crate::pitched::{Pitched, Target};
use crate::table::Handle;

pub struct Executable {
    pub device: usize,
    /// A copy of the graph that it was made from, with every update since.
    pub graph: Graph,
    /// Its launches so far, with all that they follow.
    pub launches: Clock,
    /// The same for its uploads.
    pub uploads: Clock,
}

/// The failures among `CUgraphExecUpdateResult`.
#[derive(Clone, Copy)]
pub enum Change {
    Topology = 2,
    NodeType = 3,
    Parameters = 5,
    Function = 7,
    Attributes = 8,
}

/// Why an update is refused, and where in the new graph. A handle is null if none applies.
pub struct Refusal {
    pub change: Change,
    pub node: Handle,
    pub from: Handle,
}

/// What a 2D memset may not change.
fn layout(rows: &Pitched, element: usize) -> Option<[usize; 4]> {
    match rows.to {
        Target::Memory(to) if rows.height > 1 => Some([rows.width, rows.height, to.pitch, element]),
        _ => None,
    }
}

impl Task {
    /// What keeps `new` from taking its place in an executable graph, apart from what child
    /// graphs hold.
    pub fn forbidden_change(&self, new: &Self) -> Option<Change> {
        use Operation::{Child, Copy, Empty, Host, Kernel, Memset};
        match (&self.operation, &new.operation) {
            (Kernel { device: a, .. }, Kernel { device: b, .. }) if a != b => {
                Some(Change::Function)
            }
            (Kernel { run: a, .. }, Kernel { run: b, .. }) => {
                (a.shape.cooperative != b.shape.cooperative).then_some(Change::Attributes)
            }
            (
                Memset {
                    rows: a,
                    element: x,
                },
                Memset {
                    rows: b,
                    element: y,
                },
            ) if layout(a, *x) != layout(b, *y) => Some(Change::Parameters),
            (Copy(_), Copy(_)) | (Memset { .. }, Memset { .. }) => {
                (!self.has_regions_of(new)).then_some(Change::Parameters)
            }
            (Host(_), Host(_)) | (Child(_), Child(_)) | (Empty, Empty) => None,
            _ => Some(Change::NodeType),
        }
    }
}

impl Executable {
    /// Takes every task from `new`, or none. Disabled nodes stay so.
    pub fn update(&mut self, new: &Graph) -> Result<(), Refusal> {
        self.graph = updated(&self.graph, new)?;
        Ok(())
    }
}

/// `old` with the tasks of `new`.
fn updated(old: &Graph, new: &Graph) -> Result<Graph, Refusal> {
    let mut result = old.clone();
    for (node, twin) in new.nodes.iter().zip(pair(old, new)?) {
        let task = &mut result.nodes[twin].task;
        if let Some(change) = task.forbidden_change(&node.task) {
            return Err(Refusal {
                change,
                node: node.handle,
                from: 0,
            });
        }
        match (&mut task.operation, &node.task.operation) {
            // The nodes of a child are copies, which the caller has no handles for.
            (Operation::Child(old), Operation::Child(new)) => {
                *old = updated(old, new).map_err(|refusal| Refusal {
                    node: node.handle,
                    from: 0,
                    ..refusal
                })?;
            }
            _ => *task = node.task.clone(),
        }
    }
    Ok(result)
}

/// The node of `old` for each node of `new`. Exits pair in the order in which they were added, and
/// the dependencies of a pair in the order of their edges.
fn pair(old: &Graph, new: &Graph) -> Result<Vec<usize>, Refusal> {
    let refusal = |node: Option<usize>, from: Option<usize>| {
        let [node, from] =
            [node, from].map(|index| index.map_or(0, |index| new.nodes[index].handle));
        Refusal {
            change: Change::Topology,
            node,
            from,
        }
    };
    if old.nodes.len() != new.nodes.len() {
        return Err(refusal(None, None));
    }
    let (old_exits, new_exits) = (old.exits(), new.exits());
    if old_exits.len() != new_exits.len() {
        return Err(refusal(new_exits.get(old_exits.len()).copied(), None));
    }
    let (mut pairs, mut taken) = (vec![None; new.nodes.len()], vec![false; new.nodes.len()]);
    let mut pending: Vec<_> = new_exits.into_iter().zip(old_exits).collect();
    for &(exit, twin) in &pending {
        pairs[exit] = Some(twin);
    }
    while let Some((node, twin)) = pending.pop() {
        let (ours, theirs) = (&new.nodes[node].dependencies, &old.nodes[twin].dependencies);
        if ours.len() != theirs.len() {
            return Err(refusal(Some(node), None));
        }
        let [our_early, their_early] =
            [&new.nodes[node], &old.nodes[twin]].map(|node| &node.programmatic);
        for (&from, &twin) in ours.iter().zip(theirs) {
            if our_early.contains(&from) != their_early.contains(&twin) {
                return Err(refusal(Some(node), Some(from)));
            }
            if pairs[from].is_none() && !taken[twin] {
                (pairs[from], taken[twin]) = (Some(twin), true);
                pending.push((from, twin));
            } else if pairs[from] != Some(twin) {
                return Err(refusal(Some(node), Some(from)));
            }
        }
    }
    pairs
        .into_iter()
        .collect::<Option<_>>()
        .ok_or(refusal(None, None))
}
