//! What a target provides, and which target a piece of code has.

use crate::{Instruction, Lack, LaneOp, Occurrence, Planner, Requirement, Settings};
use mlir_atomics_dialects::{
    ir::{Builder, DialectHandle, Error, Op, Reported, Value},
    table::{Facts, Table},
};
use mlir_atomics_emit::Backend;
use rustc_hash::FxHashMap;
use std::{fmt::Display, rc::Rc, sync::Arc};

/// One chip or language version. It displays as its name.
pub trait Target: Backend + Display + Send + Sync {
    fn family(&self) -> &'static Family;

    /// Adds what the tables may ask about it.
    fn facts(&self, facts: Facts) -> Facts;

    /// Rewrites the calls and declarations of its own intrinsics into the form that it takes.
    fn legalize_intrinsics(&self, _planner: &Planner, _ops: &[Op]) -> Result<(), Error> {
        Ok(())
    }

    /// Builds a subgroup operation in the llvm dialect, if it has that one.
    fn lower_lane_op(&self, _: &Builder, _: LaneOp, _: Op) -> Option<Vec<Value>> {
        None
    }

    /// Checks an atomic in the final code. A target whose code we never see has nothing to check.
    fn audit(&self, _: &Requirement, _: &Occurrence) -> Result<(), Lack> {
        Ok(())
    }

    /// Builds one of its dialect's ops in the llvm dialect, and gives the results.
    fn lower(&self, b: &Builder, instruction: &Instruction) -> Result<Vec<Value>, Error>;
}

/// The targets that share a dialect and a legality table.
pub struct Family {
    /// As in `--convert-atomic-to-<name>`.
    pub name: &'static str,
    /// Also its column in the mapping table.
    pub dialect: &'static str,
    pub dialect_handle: fn() -> DialectHandle,
    pub legality: fn() -> &'static Table,
    pub default_target: &'static str,
    /// The targets to list, which need not be all that `parse` takes.
    pub names: fn() -> Vec<String>,
    pub parse: Parse,
    /// How the names start of the atomic intrinsics that a front end may call itself.
    pub intrinsic_prefix: Option<&'static str>,
    /// Upstream's target attribute on a `gpu.module`, and the chip that it means by default.
    pub upstream_attribute: Option<(&'static str, &'static str)>,
}

/// Gives `None` for a name that is not of the family.
type Parse = fn(&str) -> Option<Result<Arc<dyn Target>, String>>;

impl Family {
    pub fn target(families: &[Family], name: &str) -> Result<Arc<dyn Target>, String> {
        let parsed = families.iter().find_map(|family| (family.parse)(name));
        let unknown = || {
            let defaults: Vec<_> = families.iter().map(|f| f.default_target).collect();
            let examples = defaults.join(", ");
            Err(format!(
                "--list-targets shows the targets, such as {examples}"
            ))
        };
        (parsed.unwrap_or_else(unknown))
            .map_err(|way_out| format!("unknown target '{name}': {way_out}"))
    }
}

/// Finds each op's target, and keeps one planner for each.
pub struct Targets<'s> {
    settings: &'s Settings,
    planners: FxHashMap<String, Rc<Planner>>,
    names: FxHashMap<Op, Option<String>>,
}

impl<'s> Targets<'s> {
    pub fn new(settings: &'s Settings) -> Self {
        Self {
            settings,
            planners: FxHashMap::default(),
            names: FxHashMap::default(),
        }
    }

    /// The ops under `root` that `keep` accepts and that are this run's to take, inner ones first.
    pub fn ops(&mut self, root: Op, keep: impl FnMut(Op) -> bool) -> Result<Vec<Op>, Reported> {
        let mut ops = root.collect(keep);
        if let Some(only) = self.settings.only {
            let mut taken = Vec::new();
            for op in ops {
                if self.planner(op)?.target.family().name == only.name {
                    taken.push(op);
                }
            }
            ops = taken;
        }
        Ok(ops)
    }

    pub fn planner(&mut self, op: Op) -> Result<Rc<Planner>, Error> {
        match self.name(op)? {
            Some(name) => self.named(&name).map_err(|cause| op.error(cause)),
            None => Err(op.error("this code has no target; pass --target, or set mem.target")),
        }
    }

    pub fn named(&mut self, name: &str) -> Result<Rc<Planner>, String> {
        if let Some(planner) = self.planners.get(name) {
            return Ok(planner.clone());
        }
        let target = Family::target(self.settings.families, name)?;
        let planner = Rc::new(Planner::new(target, self.settings));
        self.planners.insert(name.into(), planner.clone());
        Ok(planner)
    }

    /// The name of the op's target: from the innermost op that has one, else from the settings.
    pub fn name(&mut self, op: Op) -> Result<Option<String>, Error> {
        if let Some(name) = self.own_name(op)? {
            self.named(&name).map_err(|cause| op.error(cause))?;
            return Ok(Some(name));
        }
        let Some(parent) = op.parent() else {
            let family_default = || Some(self.settings.only?.default_target.to_owned());
            return Ok(
                (self.settings.target.as_ref().map(ToString::to_string)).or_else(family_default)
            );
        };
        if !self.names.contains_key(&parent) {
            let name = self.name(parent)?;
            self.names.insert(parent, name);
        }
        Ok(self.names[&parent].clone())
    }

    /// The target that this op itself names.
    pub fn own_name(&self, op: Op) -> Result<Option<String>, Error> {
        if let Some(attribute) = op.attr("mem.target") {
            let not_text = || op.error("mem.target must be a string, such as \"gfx942\"");
            return attribute.as_string().map(Some).ok_or_else(not_text);
        }
        let upstream = op.attr("targets").filter(|_| op.name() == "gpu.module");
        let mut chips = Vec::new();
        for attribute in upstream.map_or(Vec::new(), |list| list.items()) {
            let text = attribute.to_string();
            let mut known = self
                .settings
                .families
                .iter()
                .filter_map(|f| f.upstream_attribute);
            let (_, default_chip) = known
                .find(|(prefix, _)| text.starts_with(prefix))
                .ok_or_else(|| op.error(format!("there is no lowering of atomics for {text}")))?;
            let chip = (text.split_once("chip = \"")).and_then(|(_, rest)| rest.split('"').next());
            chips.push(chip.unwrap_or(default_chip).to_owned());
        }
        chips.dedup();
        match chips.len() {
            0 | 1 => Ok(chips.pop()),
            _ => Err(op.error(
                "atomics are lowered for one chip; give each its own gpu.module, or set mem.target",
            )),
        }
    }
}

/// The legality table in the calling crate's folder, read on first use.
#[macro_export]
macro_rules! legality_table {
    ($folder:literal) => {
        || {
            use mlir_atomics_dialects::table::Table;
            static TABLE: std::sync::LazyLock<Table> = std::sync::LazyLock::new(|| {
                let text = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/legality.table"));
                Table::parse(concat!($folder, "/legality.table"), text)
                    .expect("the built-in table is well formed")
            });
            &TABLE
        }
    };
}
