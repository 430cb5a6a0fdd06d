//! The conditions under which the blocks of a region without cycles run.

use super::graph::{Graph, Id};

/// A way into a block, and the arguments that it passes.
pub struct Edge {
    pub path: usize,
    pub values: Vec<Id>,
}

struct Path {
    condition: Id,
    /// The path that it left at a branch, the branch's condition, and whether that held.
    fork: Option<(usize, Id, bool)>,
}

pub struct Paths(Vec<Path>);

impl Paths {
    pub const START: usize = 0;

    pub fn new(graph: &mut Graph) -> Self {
        Self(vec![Path {
            condition: graph.bool(true),
            fork: None,
        }])
    }

    pub fn condition(&self, path: usize) -> Id {
        self.0[path].condition
    }

    pub fn branch(&mut self, graph: &mut Graph, from: usize, on: Id, holds: bool) -> usize {
        let (literal, never) = (if holds { on } else { graph.not(on) }, graph.bool(false));
        let condition = graph.select(self.condition(from), literal, never);
        self.0.push(Path {
            condition,
            fork: Some((from, on, holds)),
        });
        self.0.len() - 1
    }

    /// Joins edges into one. The two sides of a branch join into the path that they left.
    pub fn merge(&mut self, graph: &mut Graph, edges: Vec<Edge>) -> Option<Edge> {
        let choose = |graph: &mut Graph, condition, then: Edge, otherwise: Edge| -> Vec<Id> {
            let pairs = then.values.into_iter().zip(otherwise.values);
            pairs.map(|(a, b)| graph.select(condition, a, b)).collect()
        };
        let mut open = Vec::<Edge>::new();
        for mut edge in edges {
            while let Some((from, on, holds)) = self.0[edge.path].fork {
                let is_other_side =
                    |other: &mut Edge| self.0[other.path].fork == Some((from, on, !holds));
                let Some(other) = open.pop_if(is_other_side) else {
                    break;
                };
                let (then, otherwise) = if holds { (edge, other) } else { (other, edge) };
                edge = Edge {
                    path: from,
                    values: choose(graph, on, then, otherwise),
                };
            }
            open.push(edge);
        }
        open.into_iter().reduce(|rest, edge| {
            let (taken, always) = (self.condition(edge.path), graph.bool(true));
            let condition = graph.select(taken, always, self.condition(rest.path));
            self.0.push(Path {
                condition,
                fork: None,
            });
            Edge {
                path: self.0.len() - 1,
                values: choose(graph, taken, edge, rest),
            }
        })
    }
}
