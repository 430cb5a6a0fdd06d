//! Calls AIR's simdgroup functions, on 32-bit words.

use mlir_atomics_conversions::analysis::Symbols;
use mlir_atomics_ir::{Builder, Error, Op, Type, Value};
use mlir_atomics_llvm::lower::subgroups::{Direction, Site, Source, Subgroup, WordReduction};

/// The lanes of a simdgroup, on every Apple GPU.
pub const LANES: u32 = 32;

/// Builds the code that replaces one op.
pub struct Simd<'a> {
    pub b: Builder,
    symbols: &'a Symbols,
}

impl<'a> Simd<'a> {
    pub fn before(op: Op, symbols: &'a Symbols) -> Self {
        let b = Builder::before(op);
        Self { b, symbols }
    }

    pub fn word(&self, value: u32) -> Value {
        self.b.int(32, value.into())
    }

    pub fn lane_id(&self) -> Value {
        let context = self.b.context();
        let id = self.b.op("gpu.lane_id").value(context.index_type());
        self.b.cast("arith.index_castui", id, context.int_type(32))
    }

    /// A word with a bit for each lane that runs this code.
    pub fn active_lanes(&self) -> Result<Value, Error> {
        self.ballot(self.b.bool(true))
    }

    /// A word with a bit for each lane whose vote is true.
    pub fn ballot(&self, vote: Value) -> Result<Value, Error> {
        let int = |bits| self.b.context().int_type(bits);
        let votes = self.call_air("air.simd_ballot.i64", &[vote], Some(int(64)))?[0];
        Ok(self.b.trunc(votes, int(32)))
    }

    /// Calls `air.simd_<name>`, whose result has the type of its first argument.
    pub fn call(&self, name: &str, arguments: &[Value]) -> Result<Value, Error> {
        let ty = Some(arguments[0].ty());
        Ok(self.call_air(&format!("air.simd_{name}"), arguments, ty)?[0])
    }

    /// Calls a function in which the lanes take part together.
    pub fn call_air(
        &self,
        name: &str,
        arguments: &[Value],
        result: Option<Type>,
    ) -> Result<Vec<Value>, Error> {
        let declare = |function: Op| function.set_attr("convergent", self.b.context().unit_attr());
        self.symbols.call(&self.b, name, arguments, result, declare)
    }

    /// Moves a word between lanes with `air.simd_<name>`, which takes a lane or a distance.
    pub fn exchange(&self, name: &str, word: Value, lane: Value) -> Result<Value, Error> {
        let lane = self.b.trunc(lane, self.b.context().int_type(16));
        self.call(&format!("{name}.u.i32"), &[word, lane])
    }

    /// A lane outside the simdgroup gives some other lane's word.
    pub fn read_lane(&self, word: Value, lane: Value) -> Result<Value, Error> {
        self.exchange("shuffle", word, self.b.and(lane, self.word(LANES - 1)))
    }
}

/// What the `gpu` dialect's shuffles and reductions are built from.
#[derive(Default)]
pub struct Simdgroup(Symbols);

impl Simdgroup {
    fn at(&self, site: &Site) -> Simd<'_> {
        let (b, symbols) = (site.b, &self.0);
        Simd { b, symbols }
    }
}

impl Subgroup for Simdgroup {
    fn lanes(&self) -> u32 {
        LANES
    }

    fn active_lanes(&self, site: &Site) -> Result<Value, Error> {
        self.at(site).active_lanes()
    }

    fn read(&self, site: &Site, word: Value, source: Source) -> Result<Value, Error> {
        let simd = self.at(site);
        match source {
            Source::Lane(lane) | Source::CommonLane(lane) => simd.read_lane(word, lane),
            Source::FirstActive => simd.call("broadcast_first.u.i32", &[word]),
            Source::Relative(direction, distance) => {
                let name = match direction {
                    Direction::Xor => "shuffle_xor",
                    Direction::Up => "shuffle_up",
                    Direction::Down => "shuffle_down",
                };
                simd.exchange(name, word, simd.word(distance))
            }
        }
    }

    fn has_reduction(&self, _: WordReduction) -> bool {
        true
    }

    fn reduce(&self, site: &Site, reduction: WordReduction, word: Value) -> Result<Value, Error> {
        use WordReduction::*;
        let name = match reduction {
            Add => "sum.u.i32",
            Multiply => "product.u.i32",
            And => "and.u.i32",
            Or => "or.u.i32",
            Xor => "xor.u.i32",
            SignedMin => "min.s.i32",
            SignedMax => "max.s.i32",
            UnsignedMin => "min.u.i32",
            UnsignedMax => "max.u.i32",
            FloatAdd => "sum.f32",
            FloatMultiply => "product.f32",
        };
        self.at(site).call(name, &[word])
    }
}
