//! A graph as a picture.

use std::fmt::Write;

use super::handle::Graph;
use super::node::Kind;
use crate::order::AccessIndex;

impl<R> Graph<R> {
    /// The graph in Graphviz's DOT language.
    ///
    /// A node shows its number and its kernel or operation. An edge shows the argument of the later
    /// node that calls for it, and is dashed if none does.
    pub fn to_dot(&self) -> String {
        let contents = &self.executable.contents;
        let quoted = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
        let mut dot = String::from("digraph {\n");
        for (index, node) in contents.nodes.iter().enumerate() {
            let (name, shape) = match node.kind {
                Kind::Kernel { .. } => (node.operation.kernel().unwrap_or_default().into(), "box"),
                _ => (node.operation.to_string(), "ellipse"),
            };
            let _ = writeln!(
                dot,
                "  {index} [label=\"{index}: {}\", shape={shape}];",
                quoted(&name)
            );
            let mut accesses = AccessIndex::default();
            accesses.insert(index, &node.accesses);
            for &from in contents.plan.edges(index) {
                // Looked up now, since an update may have changed the arguments of either node.
                let earlier = contents.nodes[from].accesses.iter();
                let cause = earlier.flat_map(|access| accesses.conflicts(access)).min();
                let style = cause.map_or("style=dashed".into(), |(_, position)| {
                    format!("label=\"{}\"", quoted(node.accesses[position].argument))
                });
                let _ = writeln!(dot, "  {from} -> {index} [{style}];");
            }
        }
        dot + "}\n"
    }
}
