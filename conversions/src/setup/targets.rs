//! Which target a piece of code has.

use super::{Lowering, Settings, TargetRequest};
use crate::{
    analysis::{AccessReader, is_module},
    plan::Planner,
};
use mlir_atomics_dialects::views::MemAccess;
use mlir_atomics_ir::{Attr, Error, Op, Reported};
use rustc_hash::FxHashMap;
use std::{mem, rc::Rc, sync::Arc};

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
    /// Each module on the way adds the features that its functions ask for.
    pub fn name(&mut self, op: Op) -> Result<Option<String>, Error> {
        if let Some(name) = self.own_name(op)? {
            return Ok(Some(name));
        }
        match self.inherited_name(op)? {
            Some(name) if is_module(op) => self.name_for_functions(&name, op).map(Some),
            name => Ok(name),
        }
    }

    fn inherited_name(&mut self, op: Op) -> Result<Option<String>, Error> {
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
    pub fn own_name(&mut self, op: Op) -> Result<Option<String>, Error> {
        let upstream = op.attr("targets").filter(|_| op.name() == "gpu.module");
        let upstream = upstream.map_or(Vec::new(), |list| list.items());
        let mut names = Vec::new();
        if let Some(attribute) = op.attr("mem.target") {
            let not_text = || op.error("mem.target must be a string, such as \"gfx942\"");
            let name = attribute.as_string().ok_or_else(not_text)?;
            // It chooses among upstream's attributes, and keeps the features of those for its chip.
            let requests = upstream.iter().filter_map(|&it| self.read_upstream(it));
            let requests = requests.filter(|(chip, _)| chip_of(chip) == chip_of(&name));
            let requests = Vec::from_iter(requests.map(|(_, request)| request));
            names.push(self.name_granting(&name, &requests, op)?);
        } else {
            for attribute in upstream {
                let unknown =
                    || op.error(format!("there is no lowering of atomics for {attribute}"));
                let (chip, request) = self.read_upstream(attribute).ok_or_else(unknown)?;
                // The option's features are for this chip too.
                let option = self.settings.target.as_ref().map(ToString::to_string);
                let name = option.filter(|name| chip_of(name) == chip).unwrap_or(chip);
                names.push(self.name_granting(&name, &[request], op)?);
            }
        }
        names.dedup();
        match &names[..] {
            [] => Ok(None),
            [name] => self.name_for_functions(name, op).map(Some),
            _ => Err(op.error(
                "atomics are lowered for one chip; give each its own gpu.module, or set mem.target",
            )),
        }
    }

    /// The named target, with the features that a function, or a module's functions, ask for.
    pub fn name_for_functions(&mut self, name: &str, op: Op) -> Result<String, Error> {
        let requests = TargetRequest::of_functions(op, &self.settings.registry.vendors());
        self.name_granting(name, &requests, op)
    }

    fn name_granting(
        &mut self,
        name: &str,
        requests: &[TargetRequest],
        op: Op,
    ) -> Result<String, Error> {
        let granted = (self.named(name)).and_then(|it| it.lowering.name_granting(requests));
        granted.map_err(|cause| op.error(cause))
    }

    /// The chip of upstream's target attribute, and all else that it asks for.
    fn read_upstream(&self, attribute: Attr) -> Option<(String, TargetRequest)> {
        let text = attribute.to_string();
        let mut known = self
            .settings
            .families()
            .filter_map(|f| f.upstream_attribute);
        let (_, default_chip) = known.find(|(prefix, _)| text.starts_with(prefix))?;
        let mut request = TargetRequest::of_attribute(&text);
        let chip = Some(mem::take(&mut request.chip)).filter(|chip| !chip.is_empty());
        Some((chip.unwrap_or(default_chip.into()), request))
    }
}

/// A target's name without its features and options.
fn chip_of(name: &str) -> &str {
    name.split([':', ',']).next().unwrap_or_default()
}
