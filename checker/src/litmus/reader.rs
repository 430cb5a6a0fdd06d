//! What reading any language's test shares: threads, names and numbers.

use super::{Error, MAX_EVENTS, MAX_THREADS, Pair, Rule, aarch64, next};
use crate::program::{Instruction, Operand, Place, Pointer, Test, Thread, Word};
use indexmap::IndexMap;

#[derive(Default)]
pub struct Reader {
    pub test: Test,
    /// Each thread has Arm's registers, and a value may be a location's address.
    pub is_aarch64: bool,
    /// Each thread's named registers.
    names: Vec<IndexMap<String, usize>>,
    events: usize,
}

/// What a condition or an initial value names.
#[derive(Clone, Copy)]
pub enum Slot {
    Register(usize, usize),
    Location(usize),
}

pub fn number(pair: &Pair) -> Result<Word, Error> {
    let text = pair.as_str();
    let value = match text.strip_prefix("0x") {
        Some(digits) => Word::from_str_radix(digits, 16),
        None => (text.parse().map(i32::cast_unsigned)).or_else(|_| text.parse()),
    };
    value.map_err(|_| Error::at(pair, "values are 32-bit integers"))
}

/// x86's registers have one name for each width.
fn canonical(register: &str) -> String {
    match register.to_lowercase().as_bytes() {
        [
            b'e' | b'r',
            second @ (b'a'..=b'd' | b's'),
            last @ (b'x' | b'i'),
        ] => format!("r{}{}", *second as char, *last as char),
        _ => register.into(),
    }
}

impl Reader {
    /// Without a placement, each thread has its own workgroup on one device.
    pub fn add_thread(&mut self, head: &Pair) -> Result<(), Error> {
        let numbers: Vec<Word> = head
            .clone()
            .into_inner()
            .map(|pair| number(&pair))
            .collect::<Result<_, _>>()?;
        let index = self.test.threads.len();
        if numbers[0] as usize != index || index == MAX_THREADS {
            return Err(Error::at(
                head,
                format!("threads are P0 to P{}, in order", MAX_THREADS - 1),
            ));
        }
        let (workgroup, device) = numbers
            .get(1..3)
            .map_or((index, 0), |place| (place[0] as usize, place[1] as usize));
        self.test.threads.push(Thread {
            place: Place([index, workgroup, workgroup, device]),
            ..Thread::default()
        });
        self.names.push(IndexMap::new());
        if self.is_aarch64 {
            for number in 0..aarch64::REGISTERS {
                self.register(index, &format!("X{number}"));
            }
        }
        Ok(())
    }

    pub fn read_initial_values(&mut self, init: Pair) -> Result<(), Error> {
        for entry in init.into_inner() {
            let mut parts = Vec::from_iter(entry.into_inner());
            let is_value = |last: &mut Pair| matches!(last.as_rule(), Rule::number | Rule::pointee);
            let value = match parts.pop_if(is_value) {
                Some(pointee) if pointee.as_rule() == Rule::pointee => {
                    self.location(&next(&mut pointee.clone().into_inner()))?;
                    self.address(&pointee)?
                }
                Some(value) => number(&value)?,
                None => 0,
            };
            let place = next(&mut parts.into_iter().rev());
            if place.as_rule() == Rule::register {
                let (thread, name) = self.thread_and_name(&place)?;
                let register = self.register(thread, &name);
                self.test.threads[thread].set(register, Operand::Constant(value));
            } else {
                let location = self.location(&place)?;
                self.test.locations[location].1 = value;
            }
        }
        Ok(())
    }

    fn thread_and_name(&self, register: &Pair) -> Result<(usize, String), Error> {
        let mut parts = register.clone().into_inner();
        let thread = number(&next(&mut parts))? as usize;
        if thread >= self.test.threads.len() {
            return Err(Error::at(register, format!("there is no thread P{thread}")));
        }
        let name = next(&mut parts);
        match (self.is_aarch64, aarch64::register_number(name.as_str())) {
            (false, _) => Ok((thread, canonical(name.as_str()))),
            (true, Some(number)) => Ok((thread, format!("X{number}"))),
            (true, None) => Err(Error::at(&name, "this must be a W or X register")),
        }
    }

    /// The value of a pointer to a location.
    pub fn address(&self, pointee: &Pair) -> Result<Word, Error> {
        if !self.is_aarch64 {
            return Err(Error::at(
                pointee,
                "only in AArch64 can a value be an address",
            ));
        }
        let name = next(&mut pointee.clone().into_inner());
        let location = self.find_location(&name).map(Pointer::address_of);
        location.ok_or_else(|| Error::at(&name, format!("the test has no {}", name.as_str())))
    }

    pub fn register(&mut self, thread: usize, name: &str) -> usize {
        *self.names[thread]
            .entry(canonical(name))
            .or_insert_with(|| self.test.threads[thread].new_register())
    }

    pub fn known_register(&self, thread: usize, name: &Pair) -> Result<usize, Error> {
        let known = self.names[thread].get(&canonical(name.as_str())).copied();
        known.ok_or_else(|| Error::at(name, format!("P{thread} has no register {}", name.as_str())))
    }

    fn find_location(&self, name: &Pair) -> Option<usize> {
        self.test
            .locations
            .iter()
            .position(|location| location.0 == name.as_str())
    }

    pub fn location(&mut self, name: &Pair) -> Result<usize, Error> {
        if let Some(location) = self.find_location(name) {
            return Ok(location);
        }
        self.count_event(name)?;
        self.test.locations.push((name.as_str().into(), 0));
        Ok(self.test.locations.len() - 1)
    }

    /// A misspelt name would make a condition silently true or false, so it must exist.
    pub fn slot(&self, place: &Pair) -> Result<Slot, Error> {
        let unknown = || Error::at(place, format!("the test has no {}", place.as_str()));
        if place.as_rule() != Rule::register {
            return self
                .find_location(place)
                .map(Slot::Location)
                .ok_or_else(unknown);
        }
        let (thread, name) = self.thread_and_name(place)?;
        Ok(Slot::Register(
            thread,
            self.names[thread].get_index_of(&name).ok_or_else(unknown)?,
        ))
    }

    pub fn push(
        &mut self,
        thread: usize,
        source: &Pair,
        instruction: Instruction,
    ) -> Result<(), Error> {
        self.test.threads[thread].code.push(instruction);
        self.count_event(source)
    }

    fn count_event(&mut self, source: &Pair) -> Result<(), Error> {
        self.events += 1;
        match self.events > MAX_EVENTS {
            true => Err(Error::at(
                source,
                format!("a test may have {MAX_EVENTS} locations, accesses and fences in all"),
            )),
            false => Ok(()),
        }
    }

    /// Renumbers the registers so that the named ones come first.
    pub fn finish(mut self) -> Test {
        for (thread, names) in self.test.threads.iter_mut().zip(self.names) {
            let unnamed = (0..thread.registers)
                .filter(|register| !names.values().any(|named| named == register));
            let order = Vec::from_iter(names.values().copied().chain(unnamed));
            thread.renumber(|old| {
                order
                    .iter()
                    .position(|&register| register == old)
                    .unwrap_or(old)
            });
            thread.named = names.into_keys().collect();
        }
        self.test
    }
}
