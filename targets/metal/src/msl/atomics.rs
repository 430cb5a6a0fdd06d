//! The calls of `air.atomic.*` and of barriers, as MSL's functions.
//!
//! The mapping table has already chosen each order, scope and flag. MSL's words for them are
//! AIR's, so this only reads them back from their numbers. An access takes no scope in MSL: it has
//! the widest that its memory allows.

use super::{
    code::Purity,
    number::{Number, NumberType, UINT},
    pointer::Space,
    printer::{Part, Printed, Printer, Refusal},
};
use crate::words::WORDS;
use mlir_atomics_conversions::analysis::callee_name;
use mlir_atomics_dialects::{mapping, table::Facts};
use mlir_atomics_ir::{Op, Value};

/// The bits of the flags operand, from the lowest.
const MEMORY_FLAGS: [&str; 5] = [
    "mem_device",
    "mem_threadgroup",
    "mem_texture",
    "mem_threadgroup_imageblock",
    "mem_object_data",
];
/// How many ops the lowering of a compare-exchange puts between its store and its call, at most.
const EXCHANGE_DISTANCE: usize = 8;

impl Printer<'_> {
    fn constant_operand(&mut self, operand: Value) -> Printed<u64> {
        (self.number(operand)?.bits)
            .ok_or_else(|| "MSL needs each order, scope and memory flag to be a constant".into())
    }

    /// The one of the words that the mapping table gives this number.
    fn word(&mut self, words: &[&'static str], operand: Value) -> Printed<&'static str> {
        let number = self.constant_operand(operand)?.to_string();
        let facts = Facts::default().word(WORDS.dialect);
        let is_it = |word: &&&str| {
            (mapping::builtin().get("operand", word, &facts)).is_some_and(|row| row.0 == number)
        };
        let word = words.iter().find(is_it).copied();
        word.ok_or_else(|| format!("{number} is none of MSL's {}", words.join(", ")).into())
    }

    fn memory_flags(&mut self, operand: Value) -> Printed<String> {
        let bits = self.constant_operand(operand)?;
        let set = MEMORY_FLAGS.iter().enumerate();
        let set = set.filter(|(bit, _)| bits >> bit & 1 == 1);
        match Vec::from_iter(set.map(|(_, flag)| format!("mem_flags::{flag}"))) {
            _ if bits >> MEMORY_FLAGS.len() != 0 => Err("MSL has no such memory flag".into()),
            flags if flags.is_empty() => Ok("mem_flags::mem_none".into()),
            flags => Ok(flags.join(" | ")),
        }
    }

    pub fn fence(&mut self, op: Op) -> Printed {
        let [flags, order, scope] = op.operands()[..] else {
            return Err("air.atomic.fence takes flags, an order and a scope".into());
        };
        let flags = self.memory_flags(flags)?;
        let (order, scope) = (
            self.word(WORDS.orders, order)?,
            self.word(WORDS.scopes, scope)?,
        );
        self.code.statement(format!(
            "atomic_thread_fence({flags}, memory_order_{order}, thread_scope_{scope});"
        ));
        Ok(())
    }

    /// `group` is `threadgroup` or `simdgroup`.
    pub fn barrier(&mut self, group: &str, op: Op) -> Printed {
        let [flags, .., scope] = op.operands()[..] else {
            return Err("a barrier takes flags and a scope".into());
        };
        if self.word(WORDS.scopes, scope)? != group {
            return Err(format!("MSL source has this barrier only with {group} scope").into());
        }
        let flags = self.memory_flags(flags)?;
        self.code.statement(format!("{group}_barrier({flags});"));
        Ok(())
    }

    /// `words` are those after the space in the intrinsic's name, such as `min`, `s` and `i32`.
    pub fn atomic_access(&mut self, words: &[&str], op: Op) -> Printed<Vec<Part>> {
        let unknown = || Refusal::unknown(&callee_name(op).unwrap_or_default());
        let (function, pointee) = match words {
            [name @ ("load" | "store"), "i32" | "f32"] => (name.to_string(), "uint"),
            ["xchg", "i32" | "f32"] => ("exchange".into(), "uint"),
            ["cmpxchg", "weak", "i32" | "f32"] => ("compare_exchange_weak".into(), "uint"),
            [name @ ("add" | "sub"), "f32"] => (format!("fetch_{name}"), "float"),
            [name @ ("min" | "max"), "s", "i32"] => (format!("fetch_{name}"), "int"),
            [name @ ("min" | "max"), "u", "i64"] => (name.to_string(), "ulong"),
            [
                name @ ("add" | "sub" | "and" | "or" | "xor" | "min" | "max"),
                _,
                "i32",
            ] => (format!("fetch_{name}"), "uint"),
            _ => return Err(unknown()),
        };
        let (value_count, order_count) = match words[0] {
            "load" => (0, 1),
            "cmpxchg" => (2, 2),
            _ => (1, 1),
        };
        let operands = op.operands();
        let (leading, tail) = operands
            .split_at_checked(1 + value_count)
            .ok_or_else(unknown)?;
        let (orders, is_volatile) = self.orders(tail, order_count)?;
        let pointer = self.pointer(leading[0])?;
        let space = match pointer.ty.space {
            space @ (Space::Device | Space::Threadgroup) => space.keyword(),
            Space::Input => {
                return Err(
                    "MLX puts an input of under 8 elements in constant memory, which has \
                     no atomics: give it a static size of 8 or more, or load it plainly"
                        .into(),
                );
            }
            _ => return Err("MSL has atomics only in device and threadgroup memory".into()),
        };
        let volatile = if is_volatile { "volatile " } else { "" };
        let address = format!("({volatile}{space} atomic_{pointee}*){}", pointer.address());
        let call =
            |values: &str| format!("atomic_{function}_explicit({address}, {values}{orders})");

        let value = match leading[1..].last() {
            Some(&value) => Some(self.number(value)?),
            None => None,
        };
        let value = value.map_or(String::new(), |value| match pointee {
            "int" => value.signed() + ", ",
            "uint" => self.bits_of(&value).text + ", ",
            _ => value.text + ", ",
        });
        let Some(result) = op.results().pop() else {
            self.code.statement(call(&value) + ";");
            return Ok(Vec::new());
        };
        let old = match pointee {
            _ if words[0] == "cmpxchg" => {
                self.compare_exchange(leading[1], |seen| call(&format!("&{seen}, {value}")))?
            }
            "float" => self.define(NumberType::Float, call(&value), Purity::Effect),
            "int" if result.is_used() => {
                self.define(UINT, UINT.wrap(&call(&value)), Purity::Effect)
            }
            _ => self.define(UINT, call(&value), Purity::Effect),
        };
        let ty = self.source.layouts.of(result.ty())?.element_type();
        Ok(vec![self.reinterpret(&old, ty.ok_or_else(unknown)?).into()])
    }

    /// Reads the orders, the scope, any flags and the volatile bit, and gives MSL's last arguments.
    fn orders(&mut self, operands: &[Value], count: usize) -> Printed<(String, bool)> {
        let (flags, scope, is_volatile) = match operands.get(count..) {
            Some(&[scope, is_volatile]) => (None, scope, is_volatile),
            Some(&[scope, flags, is_volatile]) => (Some(flags), scope, is_volatile),
            _ => return Err("this call has the operands of no AIR version".into()),
        };
        self.word(WORDS.scopes, scope)?;
        let orders = operands[..count].iter();
        let orders = orders.map(|&order| self.word(WORDS.orders, order));
        let orders = orders.collect::<Printed<Vec<_>>>()?;
        let mut arguments = Vec::from_iter(orders.iter().map(|it| format!("memory_order_{it}")));
        let is_ordered = orders.iter().any(|&order| order != "relaxed");
        let has_flags = flags.map(|it| self.constant_operand(it)).transpose()? > Some(0);
        if is_ordered || has_flags {
            let flags = flags.filter(|_| self.source.metal.msl >= (4, 1));
            let flags = flags.ok_or("an ordered atomic needs MSL 4.1: run --legalize-mem first")?;
            arguments.push(self.memory_flags(flags)?);
        }
        Ok((
            arguments.join(", "),
            self.number(is_volatile)?.bits != Some(0),
        ))
    }

    /// AIR's callers take success from the old value, so a spurious failure is tried again. Apple's
    /// compiler derives its flag in the same way, which leaves it no loop to run.
    fn compare_exchange(&mut self, slot: Value, call: impl Fn(&str) -> String) -> Printed<Number> {
        let slot = self.parts(slot)?;
        let expected = match slot.first() {
            Some(Part::Number(expected)) => self.bits_of(expected),
            Some(Part::Pointer(slot)) => self.load(slot, UINT, false),
            None => return Err("a compare-exchange needs an expected value".into()),
        };
        let (seen, expected) = (Number::new(UINT, self.code.variable(None)), expected.text);
        let name = &seen.text;
        self.code.statement(format!("uint {name} = {expected};"));
        (self.code).short_loop(format!(
            "while (!{} && {name} == {expected}) {{}}",
            call(name)
        ));
        if let Some(Part::Pointer(slot)) = slot.first() {
            self.store(slot, &seen, false)?;
        }
        Ok(seen)
    }

    /// AIR takes the expected value in a stack slot. Where `store` fills one that has no other use,
    /// the slot stands for the value from here on, and no array is printed.
    pub fn forward_expected_value(&mut self, store: Op) -> Printed<bool> {
        let (value, slot) = (store.operand(0), store.operand(1));
        let takes_slot = |op: Op| {
            callee_name(op)
                .is_some_and(|name| name.starts_with("air.atomic.") && name.contains(".cmpxchg."))
                && op.operands().get(1) == Some(&slot)
        };
        let next_ops = std::iter::successors(store.next(), |op| op.next());
        let is_forwarded = value.ty().int_width() == Some(32)
            && slot
                .defining_op()
                .is_some_and(|op| op.name() == "llvm.alloca")
            && slot.users().take(3).count() == 2
            && next_ops.take(EXCHANGE_DISTANCE).any(takes_slot);
        if is_forwarded {
            self.bind(&[slot], &self.parts(value)?)?;
        }
        Ok(is_forwarded)
    }
}
