//! One execution, for a person to read.

use std::fmt::{self, Write};

#[derive(Clone, Debug, Default)]
pub struct Witness {
    /// Each step's thread, if it has one, and its text. A thread's steps are in program order.
    pub steps: Vec<(Option<usize>, String)>,
    pub edges: Vec<(usize, &'static str, usize)>,
}

impl Witness {
    /// Edges with this label only say that the steps are listed in time order.
    pub(crate) const THEN: &str = "then";

    /// A Graphviz drawing, with a column for each thread.
    pub fn dot(&self) -> String {
        let mut text = "digraph execution {\n  node [shape=box];\n".to_owned();
        for (index, (thread, label)) in self.steps.iter().enumerate() {
            let node = format!(
                "e{index} [label=\"{}\"];",
                label.replace('\\', "\\\\").replace('"', "\\\"")
            );
            let Some(number) = thread else {
                let _ = writeln!(text, "  {node}");
                continue;
            };
            let _ = writeln!(
                text,
                "  subgraph cluster_{number} {{ label=\"P{number}\"; {node} }}"
            );
            if let Some(previous) = self.steps[..index]
                .iter()
                .rposition(|step| step.0 == *thread)
            {
                let _ = writeln!(text, "  e{previous} -> e{index} [label=\"po\"];");
            }
        }
        for (from, label, to) in &self.edges {
            let _ = writeln!(text, "  e{from} -> e{to} [label=\"{label}\", color=red];");
        }
        text + "}\n"
    }
}

impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, (thread, label)) in self.steps.iter().enumerate() {
            write!(
                f,
                "e{index:<3}{:<4}{label}",
                thread.map_or(String::new(), |number| format!("P{number}"))
            )?;
            for (from, label, _) in self
                .edges
                .iter()
                .filter(|edge| edge.2 == index && edge.1 != Self::THEN)
            {
                write!(f, "  [{label} from e{from}]")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
