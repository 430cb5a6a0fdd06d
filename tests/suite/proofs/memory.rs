//! What the `atomic` and `mem` ops do to the bytes around one address.

use super::{
    machine::{Flags, Machine},
    term::{MEMORY, Term, any, join, literal, truth, variable},
    value::{Encoded, Lane, Lanes, choose, format_of, scalars, zeros},
};
use mlir_atomics_ir::{Attr, Op, Scalar, Type, Value};
use std::collections::HashMap;

#[derive(Clone)]
pub struct Memory {
    /// Whole little-endian words.
    pub bits: Term,
    /// One for each byte.
    poison: Vec<Term>,
    /// The byte that the address names.
    start: u32,
    /// The base and indices that every access must start from.
    pub address: Option<Vec<Term>>,
    /// The byte that each result of `mem.word` and `mem.piece` names.
    derived: HashMap<Value, u32>,
    pub touched: Term,
    pub written: Term,
}

impl Memory {
    pub fn new(bytes: u32, start: u32) -> Self {
        Self {
            bits: variable(MEMORY, 8 * bytes),
            poison: vec![truth(false); bytes as usize],
            start,
            address: None,
            derived: HashMap::new(),
            touched: truth(false),
            written: truth(false),
        }
    }

    /// Padding bits are not read.
    pub fn read(&self, mut byte: u32, scalars: &[Scalar]) -> Lanes {
        let lane = |scalar: &Scalar| {
            let first = byte;
            byte += scalar.stored_bits() / 8;
            Lane {
                bits: self.bits.extract(8 * first, scalar.bits()),
                poison: any(self.poison[first as usize..byte as usize].iter().copied()),
            }
        };
        scalars.iter().map(lane).collect()
    }

    fn write(&mut self, condition: Term, first: u32, scalars: &[Scalar], lanes: &[Lane]) {
        let mut parts = Vec::from_iter((first > 0).then(|| self.bits.extract(0, 8 * first)));
        let mut end = first;
        for (scalar, lane) in scalars.iter().zip(lanes) {
            parts.push(lane.bits.resize(scalar.stored_bits(), false));
            for _ in 0..scalar.stored_bits() / 8 {
                let poison = &mut self.poison[end as usize];
                *poison = condition.choose(lane.poison, *poison);
                end += 1;
            }
        }
        let above = self.bits.width() - 8 * end;
        parts.extend((above > 0).then(|| self.bits.extract(8 * end, above)));
        self.bits = condition.choose(join(parts), self.bits);
        self.written = self.written | condition;
    }

    fn locate(&mut self, base: Value, address: &[Lanes]) -> Encoded<u32> {
        if let Some(&byte) = self.derived.get(&base) {
            return Ok(byte);
        }
        let address = Vec::from_iter(address.concat().iter().map(|lane| lane.bits));
        match *self.address.get_or_insert(address.clone()) == address {
            true => Ok(self.start),
            false => Err("a second address".into()),
        }
    }
}

/// The type of the value that an op reads or writes, if it does.
pub fn accessed_type(op: Op) -> Option<Type> {
    match op.name() {
        "mem.store" => op.operands().last().map(|value| value.ty()),
        "atomic.modify" | "mem.update" | "mem.load" | "mem.rmw" | "mem.cmpxchg" => {
            Some(op.result(0).ty())
        }
        _ => None,
    }
}

pub fn stored_bytes(scalars: &[Scalar]) -> u32 {
    scalars.iter().map(|it| it.stored_bits() / 8).sum()
}

pub fn has_promise(op: Op, promise: &str) -> bool {
    let promises = op.attr("promises").map_or(Vec::new(), Attr::items);
    (promises.iter()).any(|it| it.as_string().as_deref() == Some(promise))
}

/// A single condition holds for every lane.
fn choose_each(conditions: &[Term], then: &[Lane], otherwise: &[Lane]) -> Lanes {
    let lanes = conditions.iter().cycle().zip(then.iter().zip(otherwise));
    Vec::from_iter(lanes.map(|(&condition, (&a, &b))| Lane::choose(condition, a, b)))
}

impl Machine {
    pub fn access(&mut self, op: Op, operands: &[Lanes]) -> Encoded<Vec<Lanes>> {
        let value_count = match op.name() {
            "mem.fence" => return Ok(Vec::new()),
            "mem.cmpxchg" => 2,
            "mem.rmw" | "mem.store" => 1,
            "atomic.modify" | "mem.update" | "mem.load" | "mem.word" | "mem.piece" => 0,
            name => return Err(name.into()),
        };
        let base = op.operand(0);
        let (address, rest) = operands.split_at(1 + base.ty().shape().len());
        let (mask, values) = rest.split_at(rest.len() - value_count);
        let byte = self.memory.locate(base, address)?;
        let poison = any(address.concat().iter().map(|lane| lane.poison));
        let Some(ty) = accessed_type(op) else {
            let moved = op.int_attr("bytes").map(|bytes| byte + bytes as u32);
            (self.memory.derived).insert(op.result(0), moved.unwrap_or(byte / 4 * 4));
            let offset = Lane::defined(literal((byte % 4).into(), 32));
            let results = [vec![address[0][0].poison_if(poison)], vec![offset]];
            return Ok(results[..op.results().len()].to_vec());
        };
        // One for the whole value, or one for each element.
        let are_on = match mask.first() {
            Some(bits) => bits.iter().map(|&bit| self.branch_on(bit)).collect(),
            None => vec![truth(true)],
        };
        let results = self.only_if(any(are_on.clone()), |machine| {
            machine.undefined_if(poison);
            machine.access_where_on(op, byte, &scalars(ty)?, values, &are_on)
        })?;
        let or_zeros = |(result, lanes): (Value, Lanes)| {
            Ok(choose_each(&are_on, &lanes, &zeros(result.ty())?))
        };
        op.results()
            .into_iter()
            .zip(results)
            .map(or_zeros)
            .collect()
    }

    fn access_where_on(
        &mut self,
        op: Op,
        byte: u32,
        scalars: &[Scalar],
        values: &[Lanes],
        are_on: &[Term],
    ) -> Encoded<Vec<Lanes>> {
        if (byte + stored_bytes(scalars)) as usize > self.memory.poison.len() {
            return Err("an access beyond the value's words".into());
        }
        let found = self.start_step();
        let old = self.memory.read(byte, scalars);
        let flags = [("no_nan", "nnan"), ("reassoc", "reassoc")].into_iter();
        self.promised = Vec::from_iter(
            flags
                .filter(|it| has_promise(op, it.0))
                .map(|it| it.1.into()),
        );
        let (new, writes) = match op.name() {
            "mem.load" => (old.clone(), truth(false)),
            "mem.store" => (values[0].clone(), truth(true)),
            "mem.rmw" => (self.rmw(op, scalars[0], &old, &values[0])?, truth(true)),
            "mem.cmpxchg" => {
                let pairs = old.iter().zip(&values[0]);
                let differs = any(pairs.map(|(a, b)| !a.bits.equals(b.bits)));
                let matches = Lane::from((!differs).to_bit(), &[&old[..], &values[0]].concat());
                (values[1].clone(), self.branch_on(matches))
            }
            _ => match &self.region(op.region(0), std::slice::from_ref(&old))?[..] {
                [new, writes] => (new.clone(), self.branch_on(writes[0])),
                _ => (old.clone(), truth(false)),
            },
        };
        self.promised.clear();
        let new = match are_on {
            [_] => new,
            _ => choose_each(are_on, &new, &old),
        };
        self.memory.touched = self.memory.touched | self.is_running();
        (self.memory).write(self.is_running() & writes, byte, scalars, &new);
        self.end_step(found);
        let second = match op.name() {
            "mem.cmpxchg" => vec![Lane::defined(writes.to_bit())],
            _ => choose(writes, &new, &old),
        };
        Ok(vec![old, second])
    }

    fn rmw(&mut self, op: Op, scalar: Scalar, old: &[Lane], operand: &[Lane]) -> Encoded<Lanes> {
        let (text, flags) = (op.to_string(), Flags(self.promised.clone()));
        let mut words = text.split(' ').skip_while(|&word| word != "mem.rmw");
        let kind = words.nth(1).ok_or("the kind of mem.rmw")?;
        let lane = |(index, (&x, &y)): (usize, (&Lane, &Lane))| {
            self.choices.lane = index;
            let float = format_of(scalar).and_then(|it| self.float_op(kind, it, &flags, &[x, y]));
            let result = float.or_else(|| self.integer_op(kind, &flags, &[x, y]));
            (result.or((kind == "xchg").then_some(y))).ok_or_else(|| format!("mem.rmw {kind}"))
        };
        old.iter().zip(operand).enumerate().map(lane).collect()
    }
}
