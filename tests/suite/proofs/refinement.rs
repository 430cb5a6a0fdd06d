//! Proves that one function refines another: wherever the first is defined, the second does
//! something that the first may do.

use super::{
    choices::Choices,
    machine::Machine,
    memory::{Memory, accessed_type, has_promise, stored_bytes},
    solver::{Answer, Solver},
    term::{Term, any, forget_terms, truth},
    value::{Encoded, Lane, Lanes, arbitrary, format_of, scalars},
};
use mlir_atomics_ir::{Op, Scalar, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Proved,
    /// With the inputs that show it.
    Refuted(String),
    /// With the reason: a time-out, or something that has no encoding.
    Unproved(String),
}

/// What a proof ranges over, besides all the bits of memory and of the arguments.
#[derive(Clone, Copy)]
pub struct Inputs {
    pub may_be_poison: bool,
    /// Whether a value of 8 or 16 bits is tried at each place in its word.
    pub at_every_offset: bool,
}

/// Where the value lies in the words around it.
struct Layout {
    start: u32,
    scalars: Vec<Scalar>,
    /// The bytes before and after it, as integers unless a promise gives them a type.
    neighbour: Scalar,
    /// Whether an update that changes nothing may leave memory alone.
    may_skip: bool,
}

/// What can be seen of one run.
struct Outcome {
    machine: Machine,
    /// The results, then memory.
    values: Vec<(Lane, Scalar)>,
}

/// Both are `func.func`s of one signature, whose atomics share one address.
pub fn prove(solver: &mut Solver, before: Op, after: Op, inputs: Inputs) -> Verdict {
    let verdict = try_proving(solver, before, after, inputs);
    forget_terms();
    verdict.unwrap_or_else(|what| Verdict::Unproved(format!("cannot encode {what}")))
}

fn try_proving(solver: &mut Solver, before: Op, after: Op, inputs: Inputs) -> Encoded<Verdict> {
    let accesses = before.collect(|op| accessed_type(op).is_some());
    let access = *accesses.first().ok_or("a function without an atomic")?;
    let scalars = scalars(accessed_type(access).unwrap())?;
    let neighbour = match has_promise(access, "float_neighbour") {
        true => scalars[0],
        false => Scalar::Int(8),
    };
    let starts = 0..if inputs.at_every_offset { 4 } else { 1 };
    for start in starts.step_by(stored_bytes(&scalars).next_power_of_two() as usize) {
        let layout = Layout {
            start,
            scalars: scalars.clone(),
            neighbour,
            may_skip: has_promise(access, "reduction") || has_promise(access, "skip_unchanged"),
        };
        let (fault, untried) = find_fault(before, after, &layout, inputs)?;
        return Ok(match (solver.can_hold(fault), untried) {
            (Answer::Never, _) => continue,
            (Answer::Sometimes(values), None) => {
                Verdict::Refuted(format!("at byte {start}: {values}"))
            }
            (Answer::Sometimes(values), Some(reason)) => {
                Verdict::Unproved(format!("{reason}: {values}"))
            }
            (Answer::DependsOn(name), _) => Verdict::Unproved(format!("it depends on {name}")),
            (Answer::OutOfSteps, _) => Verdict::Unproved("time-out".into()),
        });
    }
    Ok(Verdict::Proved)
}

/// Where `after` does what no run of `before` may, and any freedom of `before` that was not tried.
fn find_fault(
    before: Op,
    after: Op,
    layout: &Layout,
    inputs: Inputs,
) -> Encoded<(Term, Option<&'static str>)> {
    let entry = before.region(0).entry().ok_or("a declaration")?;
    let argument = |it: Value| {
        arbitrary(
            &format!("arg{}", it.position()),
            it.ty(),
            inputs.may_be_poison,
        )
    };
    let arguments = Encoded::<Vec<_>>::from_iter(entry.arguments().into_iter().map(argument))?;
    let actual = run(after, &arguments, layout, Choices::default())?;
    let (mut faults, mut untried) = (vec![truth(true); actual.values.len() + 1], None);
    let (mut answers, mut runs) = (0, 1u32);
    while answers < runs {
        let choices = actual.machine.choices.answering(answers);
        let allowed = run(before, &arguments, layout, choices)?;
        let address = &actual.machine.memory.address;
        if address.is_some() && *address != allowed.machine.memory.address {
            return Err("a second address".into());
        }
        let differences = differences(&allowed, &actual, layout.may_skip);
        for (fault, difference) in faults.iter_mut().zip(differences) {
            *fault = *fault & difference & !allowed.machine.undefined;
        }
        untried = untried.or(allowed.machine.choices.untried);
        (answers, runs) = (answers + 1, runs.max(allowed.machine.choices.runs()));
    }
    Ok((any(faults), untried))
}

fn run(function: Op, arguments: &[Lanes], layout: &Layout, choices: Choices) -> Encoded<Outcome> {
    let end = layout.start + stored_bytes(&layout.scalars);
    let bytes = end.next_multiple_of(4);
    let mut machine = Machine::new(choices, Memory::new(bytes, layout.start));
    let mut lanes = machine.region(function.region(0), arguments)?.concat();
    let signature = function
        .attr("function_type")
        .and_then(|it| it.as_type()?.signature());
    let results = signature.ok_or("a function without a type")?.1;
    let mut types = Encoded::<Vec<_>>::from_iter(results.into_iter().map(scalars))?.concat();

    let neighbours =
        |bytes: u32| vec![layout.neighbour; (8 * bytes / layout.neighbour.bits()) as usize];
    let stored = [
        neighbours(layout.start),
        layout.scalars.clone(),
        neighbours(bytes - end),
    ]
    .concat();
    lanes.extend(machine.memory.read(0, &stored));
    types.extend(stored);
    let values = lanes.into_iter().zip(types).collect();
    Ok(Outcome { machine, values })
}

/// Where each value differs, then where what happened does.
fn differences(allowed: &Outcome, actual: &Outcome, may_skip: bool) -> Vec<Term> {
    let (before, after) = (&allowed.machine, &actual.machine);
    let value = |(&(x, scalar), &(y, _)): (&(Lane, Scalar), &(Lane, Scalar))| {
        // NaN payloads are unspecified.
        let are_nans =
            format_of(scalar).map_or(truth(false), |it| it.is_nan(x.bits) & it.is_nan(y.bits));
        !before.aborted & !x.poison & (y.poison | !(x.bits.equals(y.bits) | are_nans))
    };
    let access = |allowed: Term, actual: Term| match may_skip {
        true => actual & !allowed,
        false => !allowed.equals(actual),
    };
    let events = any([
        after.undefined,
        !before.aborted.equals(after.aborted),
        !before.had_effect.equals(after.had_effect),
        access(before.memory.touched, after.memory.touched),
        access(before.memory.written, after.memory.written),
    ]);
    let values = allowed.values.iter().zip(&actual.values).map(value);
    values.chain([events]).collect()
}
