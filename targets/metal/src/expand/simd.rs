//! Calls AIR's simdgroup functions, on 32-bit words.

use mlir_atomics_conversions::analysis::Symbols;
use mlir_atomics_ir::{Builder, Error, Op, Type, Value};

/// The lanes of a simdgroup, on every Apple GPU.
pub const LANES: u32 = 32;

/// Builds the code that replaces one op.
pub struct Simd<'a> {
    pub b: Builder,
    op: Op,
    symbols: &'a Symbols,
}

impl<'a> Simd<'a> {
    pub fn before(op: Op, symbols: &'a Symbols) -> Self {
        let b = Builder::before(op);
        Self { b, op, symbols }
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

    /// Moves a value between lanes with `air.simd_<name>`, which may take a lane or a distance.
    pub fn exchange(&self, name: &str, value: Value, lane: Option<Value>) -> Result<Value, Error> {
        let lane = lane.map(|lane| self.b.trunc(lane, self.b.context().int_type(16)));
        let name = format!("{name}.u.i32");
        self.map_elements(value, |scalar| {
            self.map_words(scalar, |word| {
                self.call(&name, &Vec::from_iter([word].into_iter().chain(lane)))
            })
        })
    }

    pub fn map_elements(
        &self,
        value: Value,
        map: impl FnMut(Value) -> Result<Value, Error>,
    ) -> Result<Value, Error> {
        let elements = super::math::elements(&self.b, value).map_err(|why| self.op.error(why))?;
        let results: Vec<Value> = elements.into_iter().map(map).collect::<Result<_, _>>()?;
        Ok(super::math::from_elements(&self.b, &results, value.ty()))
    }

    /// Changes each 32 bits of a scalar on their own.
    pub fn map_words(
        &self,
        scalar: Value,
        map: impl Fn(Value) -> Result<Value, Error>,
    ) -> Result<Value, Error> {
        let (b, ty) = (&self.b, scalar.ty());
        let int = |bits| b.context().int_type(bits);
        let (cast, width) = match (ty.int_width().or(ty.float_width()), ty.is_index()) {
            (Some(width @ 1..=64), _) => ("arith.bitcast", width),
            (_, true) => ("arith.index_castui", 64),
            _ => {
                return Err(self.op.error(format!(
                    "Metal cannot move {ty} between lanes: use signless integers of up to 64 bits, \
                     floats, or vectors of them"
                )));
            }
        };
        let bits = b.cast(cast, scalar, int(width));
        let result = if width <= 32 {
            b.trunc(map(b.zext(bits, int(32)))?, bits.ty())
        } else {
            let [high, low] = self.halves(bits);
            b.trunc(self.join(map(high)?, map(low)?), bits.ty())
        };
        Ok(b.cast(cast, result, ty))
    }

    /// The high and the low word of an integer of over 32 bits.
    pub fn halves(&self, bits: Value) -> [Value; 2] {
        let b = &self.b;
        [b.shr(bits, b.constant(bits.ty(), 32)), bits]
            .map(|it| b.trunc(it, b.context().int_type(32)))
    }

    pub fn join(&self, high: Value, low: Value) -> Value {
        let (b, long) = (&self.b, self.b.context().int_type(64));
        b.or(b.shl(b.zext(high, long), b.int(64, 32)), b.zext(low, long))
    }
}
