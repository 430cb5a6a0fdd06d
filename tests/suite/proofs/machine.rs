//! Runs a function on symbolic values, down all its paths at once.

use super::{
    choices::Choices,
    memory::Memory,
    term::{Head, Term, any, literal, term, truth},
    trace::Trace,
    value::{Encoded, Lane, Lanes, arbitrary, choose, scalars, zeros},
};
use mlir_atomics_ir::{Attr, Block, Op, Region, Value};
use std::collections::HashMap;

/// A loop with constant bounds and more trips is summarised.
const MOST_TRIPS: usize = 16;
/// With no other thread, a compare-exchange loop must end within this many.
const MOST_ATTEMPTS: usize = 2;
/// A loop of other atomics, which repairs carries, must end within this many.
const MOST_ROUNDS: usize = 4;

/// The words of an op's overflow, fast-math and other flags.
#[derive(Default)]
pub struct Flags(pub Vec<String>);

impl Flags {
    pub fn has(&self, flag: &str) -> bool {
        let is_fast_math = matches!(flag, "nnan" | "ninf" | "nsz" | "reassoc");
        (self.0.iter()).any(|word| word == flag || (is_fast_math && word == "fast"))
    }
}

pub struct Machine {
    pub choices: Choices,
    pub memory: Memory,
    /// Where the op at hand runs, unless the program has aborted.
    pub guard: Term,
    /// Where it divided by zero, branched on poison, or the like.
    pub undefined: Term,
    /// Where it failed an assertion or trapped on purpose.
    pub aborted: Term,
    /// Where it did something else that can be seen, as a path may before it aborts.
    pub had_effect: Term,
    /// The fast-math flags that the promises of the atomic at hand stand for.
    pub promised: Vec<String>,
    /// The two terms of each sum that may be regrouped.
    pub sums: HashMap<Term, [Term; 2]>,
    /// With this, other threads write between the accesses.
    pub trace: Option<Trace>,
    values: HashMap<Value, Lanes>,
    loop_depth: usize,
}

/// A way into a block or out of a region: where it is taken, and what it passes.
type Edge = (Term, Vec<Lanes>);

fn merge(edges: Vec<Edge>) -> Option<Edge> {
    edges
        .into_iter()
        .rev()
        .reduce(|(others, rest), (taken, own)| {
            let values = own.iter().zip(&rest).map(|(a, b)| choose(taken, a, b));
            (taken | others, values.collect())
        })
}

/// The blocks, each after all that lead to it.
fn in_order(entry: Block) -> Encoded<Vec<Block>> {
    fn visit(block: Block, path: &mut Vec<Block>, done: &mut Vec<Block>) -> Encoded<()> {
        if path.contains(&block) {
            return Err("a loop of blocks".into());
        }
        if !done.contains(&block) {
            path.push(block);
            for next in block.last().map_or(Vec::new(), Op::successors) {
                visit(next, path, done)?;
            }
            done.extend(path.pop());
        }
        Ok(())
    }
    let mut done = Vec::new();
    visit(entry, &mut Vec::new(), &mut done)?;
    done.reverse();
    Ok(done)
}

fn callee(call: Op) -> Option<Op> {
    let name = call.attr("callee")?.as_symbol();
    let modules = call.ancestors().filter(|op| op.name().ends_with(".module"));
    (modules.flat_map(Op::children)).find(|op| op.string_attr("sym_name") == name)
}

impl Machine {
    pub fn new(choices: Choices, memory: Memory) -> Self {
        Self {
            choices,
            memory,
            guard: truth(true),
            undefined: truth(false),
            aborted: truth(false),
            had_effect: truth(false),
            promised: Vec::new(),
            sums: HashMap::new(),
            trace: None,
            values: HashMap::new(),
            loop_depth: 0,
        }
    }

    pub fn is_running(&self) -> Term {
        self.guard & !self.aborted
    }

    pub fn undefined_if(&mut self, condition: Term) {
        self.undefined = self.undefined | (self.is_running() & condition);
    }

    /// The truth of an `i1` that decides what runs.
    pub fn branch_on(&mut self, condition: Lane) -> Term {
        self.undefined_if(condition.poison);
        condition.bits.is_set()
    }

    pub fn only_if<T>(&mut self, condition: Term, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.guard;
        self.guard = outer & condition;
        let result = run(self);
        self.guard = outer;
        result
    }

    fn operands(&self, op: Op) -> Encoded<Vec<Lanes>> {
        let known = |value| self.values.get(&value).cloned();
        let operands: Option<_> = op.operands().into_iter().map(known).collect();
        operands.ok_or_else(|| format!("an operand of {}", op.name()))
    }

    /// What the region gives. It gives nothing if no path leaves it.
    pub fn region(&mut self, region: Region, arguments: &[Lanes]) -> Encoded<Vec<Lanes>> {
        let Some(entry) = region.entry() else {
            return Ok(Vec::new());
        };
        let mut incoming = HashMap::from([(entry, vec![(truth(true), arguments.to_vec())])]);
        let mut exits = Vec::new();
        for block in in_order(entry)? {
            let (reached, passed) = merge(incoming.remove(&block).unwrap()).unwrap();
            self.values
                .extend(block.arguments().into_iter().zip(passed));
            let edges = self.only_if(reached, |machine| machine.block(block))?;
            for (next, (taken, passed)) in edges {
                let list = next.map_or(&mut exits, |next| incoming.entry(next).or_default());
                list.push((reached & taken, passed));
            }
        }
        Ok(merge(exits).map_or(Vec::new(), |(_, values)| values))
    }

    /// Gives the ways on, to a block or out of the region.
    fn block(&mut self, block: Block) -> Encoded<Vec<(Option<Block>, Edge)>> {
        let end = block.last().ok_or("an empty block")?;
        for op in block.ops().filter(|&op| op != end) {
            let mut results = self.op(op, self.operands(op)?)?;
            for missing in &op.results()[results.len()..] {
                results.push(zeros(missing.ty())?);
            }
            self.values.extend(op.results().into_iter().zip(results));
        }
        let mut operands = self.operands(end)?;
        let conditions = match end.name() {
            "llvm.unreachable" | "ub.unreachable" => {
                self.undefined_if(truth(true));
                return Ok(Vec::new());
            }
            name if end.successors().is_empty() => {
                if matches!(name, "atomic.yield" | "mem.yield") {
                    operands.resize(2, vec![Lane::defined(literal(1, 1))]);
                }
                return Ok(vec![(None, (truth(true), operands))]);
            }
            "cf.br" | "llvm.br" => vec![truth(true)],
            "cf.cond_br" | "llvm.cond_br" => {
                let holds = self.branch_on(operands.remove(0)[0]);
                vec![holds, !holds]
            }
            "cf.switch" | "llvm.switch" => {
                let cases = end.attr("case_values").map_or(Vec::new(), Attr::elements);
                self.switch(
                    operands.remove(0)[0],
                    cases.into_iter().filter_map(Attr::as_bits),
                )
            }
            name => return Err(name.into()),
        };
        let edge = |(next, taken): (Block, Term)| {
            let passed = operands.drain(..next.arguments().len()).collect();
            (Some(next), (taken, passed))
        };
        Ok(end
            .successors()
            .into_iter()
            .zip(conditions)
            .map(edge)
            .collect())
    }

    /// Where the default is taken, then where each case is.
    fn switch(&mut self, flag: Lane, cases: impl Iterator<Item = u128>) -> Vec<Term> {
        self.undefined_if(flag.poison);
        let cases = Vec::from_iter(cases.map(|case| flag.bits.is(case)));
        [vec![!any(cases.clone())], cases].concat()
    }

    fn one_region_of(&mut self, op: Op, conditions: &[Term]) -> Encoded<Vec<Lanes>> {
        let mut exits = Vec::new();
        for (region, &taken) in op.regions().zip(conditions) {
            exits.push((taken, self.only_if(taken, |it| it.region(region, &[]))?));
        }
        Ok(merge(exits).unwrap().1)
    }

    fn op(&mut self, op: Op, operands: Vec<Lanes>) -> Encoded<Vec<Lanes>> {
        match op.name() {
            "scf.execute_region" => return self.region(op.region(0), &[]),
            "scf.if" => {
                let holds = self.branch_on(operands[0][0]);
                return self.one_region_of(op, &[holds, !holds]);
            }
            "scf.index_switch" => {
                let cases = op.attr("cases").map_or(Vec::new(), Attr::ints);
                let taken = self.switch(operands[0][0], cases.iter().map(|&case| case as u128));
                return self.one_region_of(op, &taken);
            }
            "scf.for" => return self.counted_loop(op, &operands),
            "scf.while" if self.trace.is_some() => return self.one_round(op, &operands),
            "scf.while" if !op.collect(|op| op.dialect() == "mem").is_empty() => {
                let exchanges = !op.collect(|op| op.name() == "mem.cmpxchg").is_empty();
                let most = if exchanges {
                    MOST_ATTEMPTS
                } else {
                    MOST_ROUNDS
                };
                return self.retry_loop(op, &operands, most);
            }
            "scf.while" | "affine.for" | "affine.if" => return self.summarise(op, &operands),
            "func.call" | "llvm.call" => {
                let body = callee(op).ok_or("an indirect call")?.region(0);
                return match body.entry() {
                    Some(_) => self.region(body, &operands),
                    None => self.unknown_op(op, &operands, true),
                };
            }
            "cf.assert" => {
                let holds = self.branch_on(operands[0][0]);
                self.aborted = self.aborted | (self.guard & !holds);
            }
            "llvm.intr.trap" => self.aborted = self.aborted | self.guard,
            "llvm.intr.assume" => {
                self.undefined_if(operands[0][0].poison | operands[0][0].bits.is(0))
            }
            "llvm.store" | "memref.store" => self.had_effect = self.had_effect | self.is_running(),
            _ if matches!(op.dialect(), "atomic" | "mem") => return self.access(op, &operands),
            _ => return self.value_op(op, &operands),
        }
        Ok(Vec::new())
    }

    fn retry_loop(&mut self, op: Op, state: &[Lanes], attempts: usize) -> Encoded<Vec<Lanes>> {
        let mut results = self.region(op.region(0), state)?;
        let again = self.branch_on(results.remove(0)[0]);
        if attempts == 1 || again == truth(false) {
            self.undefined_if(again);
            return Ok(results);
        }
        let later = self.only_if(again, |machine| {
            let state = machine.region(op.region(1), &results)?;
            machine.retry_loop(op, &state, attempts - 1)
        })?;
        Ok(merge(vec![(again, later), (!again, results)]).unwrap().1)
    }

    fn counted_loop(&mut self, op: Op, operands: &[Lanes]) -> Encoded<Vec<Lanes>> {
        let bound = |index: usize| {
            let lane = operands[index][0];
            let is_plain = lane.poison == truth(false) && lane.bits.top_bit() == truth(false);
            lane.bits.as_literal().filter(|_| is_plain)
        };
        let (Some(first), Some(end), Some(step @ 1..)) = (bound(0), bound(1), bound(2)) else {
            return self.summarise(op, operands);
        };
        let trips = (first..end).step_by(step as usize);
        if trips.clone().nth(MOST_TRIPS).is_some() {
            return self.summarise(op, operands);
        }
        let mut state = operands[3..].to_vec();
        for index in trips {
            state.insert(0, vec![Lane::defined(operands[0][0].bits.like(index))]);
            state = self.region(op.region(0), &state)?;
        }
        Ok(state)
    }

    /// Takes an op with regions as an unknown function, named by what its regions compute. That
    /// proves a loop right where it was only moved.
    fn summarise(&mut self, op: Op, operands: &[Lanes]) -> Encoded<Vec<Lanes>> {
        let mut inner = Self::new(std::mem::take(&mut self.choices), self.memory.clone());
        (inner.values, inner.loop_depth) = (self.values.clone(), self.loop_depth + 1);
        let mut computed = Vec::new();
        for region in op.regions() {
            let arguments = region.entry().map_or(Vec::new(), Block::arguments);
            let stand_in = |argument: &Value| {
                let name = format!("loop{}.{}", inner.loop_depth, argument.position());
                arbitrary(&format!("{name}.{}", argument.ty()), argument.ty(), true)
            };
            let arguments: Encoded<Vec<_>> = arguments.iter().map(stand_in).collect();
            let results = inner.region(region, &arguments?)?;
            computed.extend(results.concat().iter().flat_map(|it| [it.bits, it.poison]));
        }
        self.choices = inner.choices;
        if (inner.aborted | inner.had_effect | inner.memory.touched) != self.memory.touched {
            return Err(format!("{} with effects", op.name()));
        }
        computed.push(inner.undefined);
        self.unknown_function(op, &format!("{computed:?}"), operands, true)
    }

    /// All that is known of it is that equal operands give equal results.
    pub fn unknown_op(
        &mut self,
        op: Op,
        operands: &[Lanes],
        may_trap: bool,
    ) -> Encoded<Vec<Lanes>> {
        let mut results = self.unknown_function(op, "", operands, may_trap)?;
        let poison = any(operands.concat().iter().map(|lane| lane.poison));
        for lane in results.iter_mut().flatten() {
            *lane = lane.poison_if(poison);
        }
        Ok(results)
    }

    fn unknown_function(
        &mut self,
        op: Op,
        detail: &str,
        operands: &[Lanes],
        may_trap: bool,
    ) -> Encoded<Vec<Lanes>> {
        let attributes = op
            .attrs()
            .into_iter()
            .map(|(key, it)| format!(" {key}={it}"));
        let name = format!("{}{}{detail}", op.name(), String::from_iter(attributes));
        // The bits under poison must not matter.
        let seen = |it: Lane| {
            [
                it.poison.choose(it.bits.like(0), it.bits),
                it.poison.to_bit(),
            ]
        };
        let inputs = Vec::from_iter(operands.concat().into_iter().flat_map(seen));
        let output =
            |part: String, width| term(Head::Unknown(format!("{name} {part}")), &inputs, width);
        self.undefined_if(truth(may_trap) & output("traps".into(), 1).is_set());
        let result = |result: Value| {
            let scalars = scalars(result.ty())?.into_iter().enumerate();
            let lanes = scalars.map(|(index, scalar)| {
                let part = format!("{}.{index} of {}", result.position(), result.ty());
                Lane {
                    poison: output(format!("{part} poison"), 1).is_set(),
                    bits: output(part, scalar.bits()),
                }
            });
            Ok(lanes.collect())
        };
        op.results().into_iter().map(result).collect()
    }
}
