//! `scf`'s branches and loops, and the variables that carry their values.

use super::{
    code::{Purity, placeholders},
    layout::PartType,
    number::Number,
    pointer::{Pointer, PointerType, Space},
    printer::{Part, Printed, Printer, Refusal},
};
use mlir_atomics_ir::{Attr, Op, Region, Type, types_of};
use std::collections::HashSet;

impl Printer<'_> {
    pub fn control(&mut self, name: &str, op: Op) -> Printed<Vec<Part>> {
        match name {
            "if" => self.branch(op),
            "index_switch" => self.switch(op),
            "for" => self.counted_loop(op),
            "while" => self.while_loop(op),
            "execute_region" => {
                let results = self.region(op.region(0), &[])?;
                results.map_or_else(|| self.zeros(&types_of(&op.results())), Ok)
            }
            _ => Err(Refusal::unknown(op.name())),
        }
    }

    fn branch(&mut self, op: Op) -> Printed<Vec<Part>> {
        let results = self.declare(&types_of(&op.results()), None)?;
        let mut condition = self.number(op.operand(0))?;
        let mut regions = [op.region(0), op.region(1)];
        let only_yields = |op: Op| op.name() == "scf.yield" && op.operands().is_empty();
        let first = regions[0].entry().and_then(|block| block.first());
        if first.is_some_and(only_yields) {
            condition = self.not(&condition);
            regions.reverse();
        }
        self.code.open(&format!("if ({})", condition.text));
        self.yield_into(regions[0], &[], &results)?;
        self.code.open_else();
        self.yield_into(regions[1], &[], &results)?;
        self.code.close();
        Ok(results)
    }

    fn switch(&mut self, op: Op) -> Printed<Vec<Part>> {
        let results = self.declare(&types_of(&op.results()), None)?;
        let key = self.number(op.operand(0))?;
        let cases = op.attr("cases").map(Attr::ints).unwrap_or_default();
        let label = |&case: &i64| format!("case {}:", Number::constant(key.ty, case as u64).text);
        let cases = cases.iter().map(label).zip(op.regions().skip(1));
        self.code.open(&format!("switch ({})", key.text));
        for (label, region) in cases.chain([("default:".into(), op.region(0))]) {
            self.code.open(&label);
            self.yield_into(region, &[], &results)?;
            self.code.statement("break;");
            self.code.close();
        }
        self.code.close();
        Ok(results)
    }

    fn counted_loop(&mut self, op: Op) -> Printed<Vec<Part>> {
        let operands = op.operands();
        let start = self.number(operands[0])?;
        let (end, step) = (self.number(operands[1])?, self.number(operands[2])?);
        let first = self.all_parts(&operands[3..])?;
        let state = self.declare(&types_of(&operands[3..]), Some(&first))?;

        let counter = Number::new(start.ty, self.code.variable(None));
        let (ty, name) = (counter.ty, &counter.text);
        let test = match op.has("unsignedCmp") {
            true => format!("{} < {}", counter.unsigned(), end.unsigned()),
            false => format!("{} < {}", counter.signed(), end.signed()),
        };
        let advance = match ty == ty.wide() {
            true => format!("{name} += {}", step.text),
            false => {
                let sum = format!("{} + {}", counter.unsigned(), step.unsigned());
                format!("{name} = {}", ty.wrap(&sum))
            }
        };
        let declaration = format!("{} {name} = {}", ty.name(), start.text);
        (self.code).open_loop(&format!("for ({declaration}; {test}; {advance})"));
        let arguments = [&[Part::from(counter)], &state[..]].concat();
        self.yield_into(op.region(0), &arguments, &state)?;
        self.code.close();
        Ok(state)
    }

    fn while_loop(&mut self, op: Op) -> Printed<Vec<Part>> {
        let first = self.all_parts(&op.operands())?;
        let state = self.declare(&types_of(&op.operands()), Some(&first))?;
        let results = self.declare(&types_of(&op.results()), None)?;
        self.code.open_loop("while (true)");
        let mut passed =
            (self.region(op.region(0), &state)?).ok_or("this loop has no condition")?;
        let goes_on = self.as_number(&passed.remove(0));
        let stops = self.not(&goes_on);
        self.code.open(&format!("if ({})", stops.text));
        self.assign(&results, &passed)?;
        self.code.statement("break;");
        self.code.close();
        self.yield_into(op.region(1), &passed, &state)?;
        self.code.close();
        Ok(results)
    }

    /// Prints a region, and gives the operands of the op that ends it, if that is ever reached.
    pub fn region(&mut self, region: Region, arguments: &[Part]) -> Printed<Option<Vec<Part>>> {
        let Some(entry) = region.entry() else {
            return Ok(None);
        };
        self.bind(&entry.arguments(), arguments)?;
        let end = self.block(entry)?;
        match end.name() {
            "scf.yield" | "scf.condition" | "llvm.return" => {
                self.all_parts(&end.operands()).map(Some)
            }
            "llvm.unreachable" => {
                self.leave_kernel();
                Ok(None)
            }
            name => Err(Refusal::Inside(Refusal::unknown(name).at(end))),
        }
    }

    fn yield_into(&mut self, region: Region, arguments: &[Part], variables: &[Part]) -> Printed {
        let values = self.region(region, arguments)?;
        self.assign(variables, &values.unwrap_or_default())
    }

    /// A variable for each part of these types.
    pub fn declare(&mut self, types: &[Type], first: Option<&[Part]>) -> Printed<Vec<Part>> {
        let mut variables = Vec::new();
        for &ty in types {
            for part in self.part_types(ty)? {
                let name = self.code.variable(None);
                let variable = variable(part, name.clone());
                let value = match first.and_then(|values| values.get(variables.len())) {
                    Some(value) => format!(" = {}", text_for(&variable, value)?),
                    None => String::new(),
                };
                let ty = variable.type_name();
                self.code.about(&name, format!("{ty} {name}{value};"));
                variables.push(variable);
            }
        }
        Ok(variables)
    }

    /// Assigns all at once: a value may be one of the variables.
    pub fn assign(&mut self, variables: &[Part], values: &[Part]) -> Printed {
        let names: Vec<String> = variables.iter().map(Part::text).collect();
        let assigned: HashSet<usize> = names.iter().flat_map(|name| placeholders(name)).collect();
        let mut assignments = Vec::new();
        for ((variable, name), value) in variables.iter().zip(&names).zip(values) {
            let mut text = text_for(variable, value)?;
            if text == *name {
                continue;
            }
            if placeholders(&text).any(|id| assigned.contains(&id)) {
                text = self.code.value(&variable.type_name(), text, Purity::Reads);
            }
            assignments.push((name, format!("{name} = {text};")));
        }
        for (name, assignment) in assignments {
            self.code.about(name, assignment);
        }
        Ok(())
    }
}

/// A pointer variable may come to point into any array of its space.
pub fn variable(ty: PartType, name: String) -> Part {
    match ty {
        PartType::Number(ty) => Number::new(ty, name).into(),
        PartType::Pointer(space) => Pointer::named(PointerType::any(space), name).into(),
    }
}

/// The value, as the type of the variable.
pub fn text_for(variable: &Part, value: &Part) -> Printed<String> {
    let (Part::Pointer(variable), Part::Pointer(value)) = (variable, value) else {
        return Ok(value.text());
    };
    match value.ty.space {
        space if space == variable.ty.space => Ok(value.byte_address()),
        Space::Input => Err(
            "MLX puts an input of under 8 elements in constant memory, so a branch cannot pass \
             this one on: give it a static size of 8 or more, or pass on an index into it"
                .into(),
        ),
        space => Err(format!(
            "this address is in {} memory in MSL source, and cannot be passed on as one in {} \
             memory: pass on an index",
            space.keyword(),
            variable.ty.space.keyword()
        )
        .into()),
    }
}
