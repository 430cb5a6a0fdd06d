//! One body, the inputs to try on it, and what it may do with each.

use super::{
    interpreter::{Value, allowed_results},
    rounding::decode,
};
use crate::support::bodies::{Body, Element, Mode, OLD, OPERANDS, REVERSED, SWITCHES, Type};

const ROWS: usize = 64;
/// The bytes of a frame that are the memory under test, with neighbours on both sides of its word.
const MEMORY: usize = 48;
/// Where a frame holds the old value, `%a`, `%b`, `%c` and `%d`, and then the two results.
const SLOTS: [usize; 7] = [16, 48, 64, 80, 81, 96, 112];

/// All that a compiled body reads and writes. `runner.c` has the same size.
pub type Frame = [u8; 128];

pub struct Trial {
    pub seed: u64,
    pub body: Body,
    pub rows: Vec<Row>,
    /// Some instructions are chosen only if the results are unused.
    uses_results: bool,
    /// The places of `SLOTS`, with the memory's moved within its word.
    slots: [usize; 7],
}

pub struct Row {
    pub frame: Frame,
    /// What each lane may become, or none if the mask is off.
    allowed: Option<Vec<Vec<Value>>>,
}

impl Trial {
    pub fn new(seed: u64) -> Self {
        let mode = [Mode::Folding, Mode::Wide][seed as usize % 2];
        let (body, mut random) = (Body::random(seed, mode), fastrand::Rng::with_seed(!seed));
        let mut slots = SLOTS;
        slots[0] += random.usize(..16) / body.ty.size() * body.ty.size();
        let mut trial = Self {
            seed,
            body,
            rows: Vec::new(),
            uses_results: random.u8(..4) > 0,
            slots,
        };
        trial.rows = (0..ROWS).filter_map(|_| trial.row(&mut random)).collect();
        trial
    }

    /// Draws inputs, and drops them if the body then traps or gives poison.
    fn row(&self, random: &mut fastrand::Rng) -> Option<Row> {
        let (Type { element, lanes }, mut frame) = (self.body.ty, [0; size_of::<Frame>()]);
        // Padding bits keep this noise: no result may depend on them.
        random.fill(&mut frame[..MEMORY]);
        let [c, d] = [random.bool(), random.u8(..3) > 0].map(u8::from);
        (frame[self.slots[3]], frame[self.slots[4]]) = (c, d);
        for lane in 0..lanes {
            let x = sample(element, None, random);
            let [a, b] = [(); 2].map(|()| sample(element, Some(x), random));
            for (slot, bits) in [x, a, b].into_iter().enumerate() {
                let place = self.slots[slot] + lane * element.size();
                let padded = bits | read(&frame, place, element.size()) & !element.ones();
                frame[place..][..element.size()]
                    .copy_from_slice(&padded.to_le_bytes()[..element.size()]);
            }
        }
        let results = (0..lanes).map(|lane| {
            let inputs = [
                (OLD, self.lane(&frame, 0, lane)),
                (OPERANDS[0], self.lane(&frame, 1, lane)),
                (OPERANDS[1], self.lane(&frame, 2, lane)),
                (SWITCHES[0], c.into()),
                (SWITCHES[1], d.into()),
                (REVERSED, self.lane(&frame, 0, lanes - 1 - lane)),
            ];
            allowed_results(&self.body, &inputs)
        });
        let allowed = match self.body.is_masked && d == 0 {
            true => None,
            false => Some(results.collect::<Option<_>>()?),
        };
        Some(Row { frame, allowed })
    }

    fn lane(&self, frame: &Frame, slot: usize, lane: usize) -> u128 {
        let element = self.body.ty.element;
        let place = self.slots[slot] + lane * element.size();
        read(frame, place, element.size()) & element.ones()
    }

    /// Says what is wrong with the frame that the compiled body left, if anything is.
    pub fn judge(&self, row: &Row, after: &Frame) -> Result<(), String> {
        let ty = self.body.ty;
        let is_nan = |bits| matches!(ty.element, Element::Float(f) if decode(f, bits).is_nan());
        for lane in 0..ty.lanes {
            let x = self.lane(&row.frame, 0, lane);
            let [memory, old, new] = [0, 5, 6].map(|slot| self.lane(after, slot, lane));
            let is_right = match &row.allowed {
                None => [memory, old, new] == [x, 0, 0],
                Some(allowed) => {
                    // NaN payloads are unspecified.
                    let is_allowed = |got| {
                        allowed[lane].iter().any(|&value| match value {
                            Value::Bits(bits) => got == bits || is_nan(bits) && is_nan(got),
                            _ => is_nan(got),
                        })
                    };
                    is_allowed(memory) && (!self.uses_results || old == x && is_allowed(new))
                }
            };
            if !is_right {
                let allowed = row.allowed.as_ref().map(|allowed| &allowed[lane]);
                return Err(format!(
                    "{}: lane {lane} has memory {memory:#x}, old {old:#x} and new {new:#x}, but \
                     may become {allowed:x?}",
                    self.inputs(row)
                ));
            }
        }
        let own = self.slots[0]..self.slots[0] + ty.size();
        match (0..MEMORY).find(|byte| !own.contains(byte) && after[*byte] != row.frame[*byte]) {
            Some(byte) => Err(format!("{}: byte {byte} changed", self.inputs(row))),
            None => Ok(()),
        }
    }

    pub fn inputs(&self, row: &Row) -> String {
        let lanes = |slot| (0..self.body.ty.lanes).map(move |l| self.lane(&row.frame, slot, l));
        let [x, a, b] = [0, 1, 2].map(|slot| Vec::from_iter(lanes(slot)));
        let [c, d] = [3, 4].map(|slot| row.frame[self.slots[slot]]);
        format!("x={x:x?} a={a:x?} b={b:x?} c={c} d={d}")
    }

    /// `@body<seed>`, which takes a frame.
    pub fn function(&self) -> String {
        let (ty, name) = (self.body.ty, format!("body{}", self.seed));
        // The `llvm` dialect cannot load an index or an 8-bit float.
        let bits = ty.with(Element::Int(ty.element.bits()));
        let cast = match ty.element {
            Element::Index => "arith.index_cast",
            _ => "arith.bitcast",
        };
        let address = |value: &str, slot: usize| {
            let offset = self.slots[slot];
            format!(
                "{value} = llvm.getelementptr %frame[{offset}] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i8\n"
            )
        };
        let (callees, code) = self.body.code(&name);
        let mut text = format!("{callees}func.func @{name}(%frame: !llvm.ptr<1>) {{\n");
        text += &address("%p", 0);
        for (slot, input) in (1..).zip(["%a", "%b", "%c", "%d"]) {
            // Each op costs compile time, so inputs that the body lacks are left out.
            if !code.contains(input) {
                continue;
            }
            let load = format!("llvm.load {input}_at : !llvm.ptr<1>");
            text += &address(&format!("{input}_at"), slot);
            text += &match input {
                "%c" | "%d" => format!("{input} = {load} -> i1\n"),
                _ if bits == ty => format!("{input} = {load} -> {ty}\n"),
                _ => format!(
                    "{input}_bits = {load} -> {bits}\n{input} = {cast} {input}_bits : {bits} to {ty}\n"
                ),
            };
        }
        text += &code;
        for (slot, result) in (5..).zip(["%old", "%new"]).filter(|_| self.uses_results) {
            text += &address(&format!("{result}_at"), slot);
            let mut stored = result.to_owned();
            if bits != ty {
                stored += "_bits";
                text += &format!("{stored} = {cast} {result} : {ty} to {bits}\n");
            }
            text += &format!("llvm.store {stored}, {result}_at : {bits}, !llvm.ptr<1>\n");
        }
        text + "return\n}\n"
    }
}

fn read(frame: &Frame, place: usize, size: usize) -> u128 {
    let mut bytes = [0; 16];
    bytes[..size].copy_from_slice(&frame[place..][..size]);
    u128::from_le_bytes(bytes)
}

/// An edge value or a random one. Comparisons turn on values that are close, so it is often `near`.
fn sample(element: Element, near: Option<u128>, random: &mut fastrand::Rng) -> u128 {
    let bits = match (random.u8(..20), near) {
        (0..2, Some(near)) => near,
        (2, Some(near)) => near ^ element.sign_bit(),
        (3..6, Some(near)) => near ^ random.u128(..8),
        (6, Some(near)) => near ^ random.u128(..) >> (128 - element.bits().div_ceil(2)),
        (..14, _) => element.edge(random),
        (14, _) => element.edge(random) ^ random.u128(..8),
        _ => random.u128(..),
    };
    bits & element.ones()
}
