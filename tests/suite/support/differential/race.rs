//! Runs expansions from several threads, to find lost updates.

use super::{Case, Compiled, Expansion, Inputs, Memory, TARGETS, compile, values::Random};
use std::{sync::Barrier, thread};

const THREADS: u64 = 3;
/// A thread goes on until others have come between its own updates this often.
const INTERRUPTIONS: u32 = 1000;
/// Ends a thread on one core, and the last thread on any machine.
const MAX_UPDATES: u32 = 10_000;

/// Threads apply each case, on every target, to all the places in one word.
///
/// If updates are indivisible, each value that is written is replaced exactly once or stays to the
/// end. So the hashes of the values written and replaced add up to the same.
pub fn race(cases: Vec<Case>) {
    // Exchanges in between keep an update such as max from settling.
    let with_exchange = |case: Case| {
        let exchange = case.clone().with(|exchange| {
            (exchange.body, exchange.statement) = ("atomic.yield %a : $T".into(), None);
        });
        [case, exchange.expecting(|_, [a, ..]| a)]
    };
    for pair in compile(
        cases.into_iter().flat_map(with_exchange).collect(),
        &TARGETS,
    )
    .chunks(2)
    {
        for expansion in &pair[0].expansions {
            race_one(&pair[0], expansion, &pair[1].expansions[0]);
        }
    }
}

fn hash(case: &Case, offset: usize, value: u128) -> u64 {
    let mix = |place: usize, bits: u128| {
        let folded = (bits as u64 ^ ((bits >> 64) as u64).wrapping_mul(0x9e37_79b9))
            .wrapping_add((place as u64) << 40);
        Random::new(folded).bits() as u64
    };
    if !case.per_element {
        return mix(offset, value);
    }
    let lanes = (0..case.ty.lanes).map(|lane| mix(offset + lane, case.ty.lane(value, lane)));
    lanes.fold(0, u64::wrapping_add)
}

fn race_one(compiled: &Compiled, update: &Expansion, exchange: &Expansion) {
    let case = &compiled.case;
    let mut offsets = case.offsets();
    offsets.retain(|offset| *offset < Memory::MIDDLE + 4);
    let (mut memory, start) = (Memory::filled_with(|| 0), Barrier::new(THREADS as usize));
    let work = |seed| {
        let mut random = Random::new(seed);
        let values = [(); 16].map(|()| case.ty.sample(&Inputs::Whole, &mut random));
        let (mut balance, mut interruptions, mut written) = (0u64, 0, [0; 4]);
        start.wait();
        for _ in 0..MAX_UPDATES {
            let place = random.below(offsets.len());
            let operands = [values[random.below(16)], values[random.below(16)], 1];
            let (old, new) = if random.below(4) == 0 {
                exchange.run(&memory, offsets[place], operands)
            } else {
                let old = update.run(&memory, offsets[place], operands).0;
                (old, compiled.reference(old, operands))
            };
            balance = balance.wrapping_add(hash(case, offsets[place], new));
            balance = balance.wrapping_sub(hash(case, offsets[place], old));
            interruptions += u32::from(old != written[place]);
            written[place] = new;
            if interruptions == INTERRUPTIONS {
                break;
            }
        }
        balance
    };
    let mut balance = thread::scope(|scope| {
        let threads: Vec<_> = (1..=THREADS)
            .map(|seed| scope.spawn(move || work(seed)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .fold(0, u64::wrapping_add)
    });
    for &offset in &offsets {
        let last = memory.read(offset, case.ty.size()) & case.ty.mask();
        balance = balance
            .wrapping_add(hash(case, offset, 0))
            .wrapping_sub(hash(case, offset, last));
    }
    assert_eq!(
        balance, 0,
        "{:?} lost an update:\n{}",
        update.targets, update.text
    );
}
