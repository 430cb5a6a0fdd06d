//! Which target a piece of code has.

use super::{Lowering, Settings};
use crate::{analysis::AccessReader, plan::Planner};
use mlir_atomics_dialects::views::MemAccess;
use mlir_atomics_ir::{Error, Op, Reported};
use rustc_hash::FxHashMap;
use std::{rc::Rc, sync::Arc};

/// A target, with the plans that this run has made for it.
pub struct ResolvedTarget {
    pub planner: Planner,
    pub lowering: Arc<dyn Lowering>,
}

impl ResolvedTarget {
    /// Reads an access as this target sees it.
    pub fn read(&self, op: Op, reader: &mut AccessReader) -> Result<MemAccess, Error> {
        let mut access = reader.read(op, &self.planner)?;
        let is_tested =
            |kind| (self.lowering).is_only_tested(kind, access.operands[0], op.result(0));
        access.query.tested = access.query.kind().is_some_and(is_tested);
        Ok(access)
    }
}

/// Finds each op's target, and keeps one planner for each.
pub struct Targets<'s> {
    settings: &'s Settings,
    resolved: FxHashMap<String, Rc<ResolvedTarget>>,
    names: FxHashMap<Op, Option<String>>,
}

impl<'s> Targets<'s> {
    pub fn new(settings: &'s Settings) -> Self {
        Self {
            settings,
            resolved: FxHashMap::default(),
            names: FxHashMap::default(),
        }
    }

    /// The ops under `root` that `keep` accepts and that are this run's to take, inner ones first.
    pub fn ops(&mut self, root: Op, keep: impl FnMut(Op) -> bool) -> Result<Vec<Op>, Reported> {
        let mut ops = root.collect(keep);
        if let Some(only) = self.settings.only {
            let mut taken = Vec::new();
            for op in ops {
                if self.of(op)?.lowering.family().name == only.name {
                    taken.push(op);
                }
            }
            ops = taken;
        }
        Ok(ops)
    }

    pub fn of(&mut self, op: Op) -> Result<Rc<ResolvedTarget>, Error> {
        match self.name(op)? {
            Some(name) => self.named(&name).map_err(|cause| op.error(cause)),
            None => Err(op.error("this code has no target; pass --target, or set mem.target")),
        }
    }

    pub fn named(&mut self, name: &str) -> Result<Rc<ResolvedTarget>, String> {
        if let Some(target) = self.resolved.get(name) {
            return Ok(target.clone());
        }
        let lowering = (self.settings.registry.parse)(name)?;
        let planner = Planner::new(lowering.clone(), &self.settings.plan);
        let target = Rc::new(ResolvedTarget { planner, lowering });
        self.resolved.insert(name.into(), target.clone());
        Ok(target)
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
                .families()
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
