//! Follows the address of a kernel's parameter to the loads that use it.
//!
//! nvcc often reads a struct's fields as `mov %a, job; ld.param %p, [%a+8]`, and always passes a tensor
//! map by its address. A kernel cannot write its parameters, so a load at a known offset gives exactly
//! that slot. If the address goes anywhere that this module cannot follow, every slot escapes.
//!
//! A load at an offset that is computed at run time, as in `job.sizes[i]`, may give any slot. The constant
//! part of the offset shows which field was probably meant, but it proves nothing: nvcc folds `a[i - 1]`
//! into a constant that lies before `a`. So that constant only chooses between two safe treatments.
//! At a pointer, the loaded value is that pointer and perhaps any other. Elsewhere it may be a number
//! too, so a kernel that uses it as an address is opaque. Either way it has an edge from every pointer.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::graph::{AdjacencyLists, Definition, Graph, LoadOrStore, Node, Step};
use super::lines::Line;
use super::params::ParamVariable;

/// How many places one node may hold before its offset counts as computed at run time, as in a loop.
const MOST_PLACES: usize = 16;

/// An address within a parameter.
#[derive(Clone, Copy, PartialEq)]
struct Place {
    param_id: usize,
    offset: i64,
    /// Whether a number that is not known is added to `offset`.
    is_indexed: bool,
}

/// The places that each node may hold. Most nodes hold none, and are absent.
type Places = BTreeMap<Node, Vec<Place>>;

/// Replaces the graph's loads from kernels' parameters by edges from the parameters' slots.
pub fn resolve(graph: &mut Graph, variables: &mut [ParamVariable]) {
    if variables
        .iter()
        .all(|variable| variable.addresses.is_empty())
    {
        return;
    }
    let mut users = AdjacencyLists::new(graph.node_count());
    for (index, definition) in graph.definitions.iter().enumerate() {
        users.add(definition.from[0], index);
        users.add(definition.from[1], index);
    }
    let places = find_places(graph, variables, &users);
    let mixed = mixed_nodes(graph, variables, &places, &users);
    for (param_id, line) in escapes(graph, &places) {
        variables[param_id].is_loaded = true;
        variables[param_id].escape(graph, line);
    }

    let mut any_pointer = HashMap::new();
    for load in std::mem::take(&mut graph.loads) {
        let Some(own) = places.get(&load.address) else {
            graph.loads.push(load);
            continue;
        };
        if mixed.contains(&load.address) {
            graph.loads.push(load);
        }
        for place in own {
            let (param_id, variable) = (place.param_id, &mut variables[place.param_id]);
            let offset = load.offset.map(|offset| offset.wrapping_add(place.offset));
            let home = offset
                .map(|offset| offset >> 3)
                .filter(|slot| variable.pointer_slots.contains(slot));
            variable.is_loaded = true;
            if !place.is_indexed && offset.is_some() && load.width <= 8 {
                variable.load(graph, &LoadOrStore { offset, ..load });
                continue;
            }
            let any = *any_pointer
                .entry(param_id)
                .or_insert_with(|| join_pointers(graph, variable));
            if let (Some(home), 8) = (home, load.width) {
                let home = variable.slot(graph, home);
                graph.derive(load.value, Step::Copy, home);
                graph.derive(load.value, Step::MayCopy, any);
            } else {
                graph.clobber(load.value);
                let step = match load.width {
                    8 => Step::Element,
                    1..8 => Step::NarrowElement,
                    _ => Step::Compute,
                };
                graph.derive(load.value, step, any);
            }
        }
    }
}

/// A node that may be any of the variable's pointers.
fn join_pointers(graph: &mut Graph, variable: &ParamVariable) -> Node {
    let any = graph.node();
    for &slot in &variable.pointer_parts {
        graph.derive(any, Step::MayCopy, slot);
    }
    any
}

/// The source whose address `definition` carries on, if it has exactly one such source.
fn carried(definition: &Definition, places: &Places) -> Option<Node> {
    let [first, second] = definition.from;
    match (
        definition.step,
        places.contains_key(&first),
        places.contains_key(&second),
    ) {
        (Step::Copy | Step::MayCopy | Step::ToGeneric | Step::Offset(_), true, _)
        | (Step::Sum | Step::Combine | Step::Difference, true, false) => Some(first),
        (Step::Sum | Step::Combine, false, true) => Some(second),
        _ => None,
    }
}

fn find_places(graph: &Graph, variables: &[ParamVariable], users: &AdjacencyLists) -> Places {
    // A loop's pointer takes ever more offsets. The search is repeated with such nodes marked as
    // indexed, so that they keep only the offset that they start from.
    let mut indexed = HashSet::new();
    loop {
        let (places, overflowed) = spread(graph, variables, users, &indexed);
        if overflowed.is_empty() {
            return places;
        }
        indexed.extend(overflowed);
    }
}

/// The places of each node, and the nodes that had too many.
fn spread(
    graph: &Graph,
    variables: &[ParamVariable],
    users: &AdjacencyLists,
    indexed: &HashSet<Node>,
) -> (Places, Vec<Node>) {
    let mut pending = Vec::new();
    for (param_id, variable) in variables.iter().enumerate() {
        let start = Place {
            param_id,
            offset: 0,
            is_indexed: false,
        };
        pending.extend(variable.addresses.iter().map(|&node| (node, start)));
    }
    let (mut places, mut overflowed, mut found) = (Places::new(), Vec::new(), Vec::new());
    while let Some((node, mut place)) = pending.pop() {
        let known = places.entry(node).or_default();
        if indexed.contains(&node) {
            place.is_indexed = true;
            if known.iter().any(|other| other.param_id == place.param_id) {
                continue;
            }
        } else if known.contains(&place) {
            continue;
        } else if known.len() + 1 >= MOST_PLACES {
            overflowed.push(node);
            if known.len() >= MOST_PLACES {
                continue;
            }
        }
        known.push(place);
        users.append_to(node, &mut found);
        for index in found.drain(..) {
            let definition = &graph.definitions[index];
            let moved = match definition.step {
                Step::Copy | Step::MayCopy | Step::ToGeneric => place,
                Step::Offset(by) => Place {
                    offset: place.offset.wrapping_add(by),
                    ..place
                },
                Step::Sum | Step::Combine | Step::Difference => Place {
                    is_indexed: true,
                    ..place
                },
                _ => continue,
            };
            pending.push((definition.node, moved));
        }
    }
    (places, overflowed)
}

/// The nodes that may hold either an address within a parameter or something else.
fn mixed_nodes(
    graph: &Graph,
    variables: &[ParamVariable],
    places: &Places,
    users: &AdjacencyLists,
) -> HashSet<Node> {
    let roots: HashSet<Node> = variables
        .iter()
        .flat_map(|it| it.addresses.iter().copied())
        .collect();
    let mut pending: Vec<Node> = graph.loads.iter().map(|load| load.value).collect();

    for definition in &graph.definitions {
        if places.contains_key(&definition.node)
            && !roots.contains(&definition.node)
            && carried(definition, places).is_none()
        {
            pending.push(definition.node);
        }
    }
    let (mut mixed, mut found) = (HashSet::new(), Vec::new());
    while let Some(node) = pending.pop() {
        if places.contains_key(&node) && mixed.insert(node) {
            users.append_to(node, &mut found);
            pending.extend(found.drain(..).map(|index| graph.definitions[index].node));
        }
    }
    mixed
}

/// The parameters whose address is used for anything but a load, each with the line if it is known.
fn escapes(graph: &Graph, places: &Places) -> BTreeMap<usize, Option<Line>> {
    let mut uses: Vec<_> = graph
        .escaped
        .iter()
        .chain(&graph.written)
        .copied()
        .collect();
    uses.extend(graph.stores.iter().map(|store| (store.value, store.line)));
    uses.extend(graph.other_addresses.iter().map(|&node| (node, None)));
    for definition in &graph.definitions {
        if carried(definition, places).is_none() {
            uses.extend(definition.from.map(|node| (node, None)));
        }
    }
    let mut escaped = BTreeMap::new();
    for (node, line) in uses {
        for place in places.get(&node).into_iter().flatten() {
            escaped.entry(place.param_id).or_insert(line);
        }
    }
    escaped
}
