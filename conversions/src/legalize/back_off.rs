//! Lets a compare-exchange loop sleep once it keeps failing.
//!
//! The sleep is a random share of the last attempt's time multiplied by the failures so far. That
//! time measures the queue at the address, so light contention gives short sleeps. A fixed doubling
//! would not. No op here waits for another lane, so any lanes may run it.

use crate::plan::BackOff;
use mlir_atomics_ir::{Builder, Predicate::Uge, Value};

/// So many failures are tried again at once.
const FREE_FAILURES: u128 = 2;
/// Sleeps stop growing after so many of them.
const GROWING_SLEEPS: u128 = 16;
/// An attempt that took more ticks was interrupted. The limit also keeps the product in 32 bits.
const LONGEST_ATTEMPT: u128 = 1 << 17;
/// 2^32 over the golden ratio. A product's top bits depend on all the bits of the other factor.
const SCRAMBLER: u128 = 0x9e37_79b1;

/// One attempt of a loop that backs off.
pub struct Attempt {
    back_off: BackOff,
    earlier_failures: Value,
    start: Value,
}

/// What a loop that may back off carries besides its value: its failures so far, or nothing.
pub fn first_state(b: &Builder, back_off: Option<BackOff>) -> Vec<Value> {
    Vec::from_iter(back_off.map(|_| b.int(32, 0)))
}

pub fn next_state(b: &Builder, state: &[Value]) -> Vec<Value> {
    Vec::from_iter(state.iter().map(|&failures| b.add(failures, b.int(32, 1))))
}

impl Attempt {
    /// Goes right before the exchange.
    pub fn start(b: &Builder, back_off: Option<BackOff>, state: &[Value]) -> Option<Self> {
        back_off.map(|back_off| Self {
            back_off,
            earlier_failures: state[0],
            start: clock(b),
        })
    }

    /// The value to try next. What the exchange found is stale after a sleep, so `reload` replaces it.
    pub fn finish(
        &self,
        b: &Builder,
        has_failed: Value,
        found: Value,
        reload: impl FnOnce(&Builder) -> Value,
    ) -> Value {
        let is_contended = b.compare_to(Uge, self.earlier_failures, FREE_FAILURES);
        let wait = |b: &Builder| {
            let time = self.sleep_time(b);
            b.op("atomic_internal.sleep").operands(&[time]).build();
            vec![reload(b)]
        };
        b.if_else(b.and(has_failed, is_contended), wait, |_, _| vec![found])[0]
    }

    fn sleep_time(&self, b: &Builder) -> Value {
        let number = |value| b.int(32, value);
        let at_most = |value, limit| b.binary("arith.minui", value, number(limit));
        let now = clock(b);
        let took = at_most(b.sub(now, self.start), LONGEST_ATTEMPT);
        // Lanes that run together read one time, so they sleep equally long and stay together.
        let random_byte = b.shr(b.mul(now, number(SCRAMBLER)), number(24));
        let share = b.shr(b.mul(took, random_byte), number(8));
        let sleeps = b.sub(self.earlier_failures, number(FREE_FAILURES - 1));
        let eighths = b.mul(
            at_most(sleeps, GROWING_SLEEPS),
            number(self.back_off.eighths.into()),
        );
        b.shr(b.mul(share, eighths), number(3))
    }
}

fn clock(b: &Builder) -> Value {
    b.op("atomic_internal.clock")
        .value(b.context().int_type(32))
}
