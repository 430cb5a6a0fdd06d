//! Functions for those of LLVM's math intrinsics that a GPU's back end cannot compile.

use super::Addition;
use crate::{
    lower::translate,
    math::{FUNCTION_PREFIX, define_function},
    module::{LlvmType, LlvmValue, Module, TypeShape},
    output::{CodeOptions, DeviceMath, Output},
};
use mlir_atomics_ir::{Builder, Float, Op, Reported, Value};

const INTRINSICS: &str =
    "acos asin atan atan2 cos cosh exp exp2 log log10 log2 pow sin sinh tan tanh";
/// LLVM's fast-math flag `afn`.
const MAY_APPROXIMATE: u32 = 1 << 6;

/// `root` is only a place to build in.
pub(super) fn functions(
    module: &Module,
    root: Op,
    output: &dyn Output,
    options: &CodeOptions,
) -> Result<Option<Addition>, Reported> {
    let (Some(math), Some(body)) = (output.device_math(), root.region(0).entry()) else {
        return Ok(None);
    };
    let declared = module.declarations().into_iter();
    let missing = Vec::from_iter(declared.filter_map(|it| Missing::of(module, it.name, math)));
    if missing.is_empty() {
        return Ok(None);
    }
    let (b, context) = (Builder::at_end(body, root.location()), root.context());
    context.load_dialect("func");
    context.load_dialect("math");
    let scratch = b.op("builtin.module").regions(1).build();
    b.enter(scratch.region(0), &[]);
    let names = Vec::from_iter(missing.into_iter().map(|intrinsic| {
        let mut symbol = format!("{FUNCTION_PREFIX}{}", intrinsic.symbol.replace('.', "_"));
        while module.named_function(&symbol).is_some() {
            symbol.push('_');
        }
        let scalar = context.float_type(intrinsic.float);
        let ty = intrinsic.lanes.map_or(scalar, |lanes| scalar.vector(lanes));
        let op = |b: &Builder, operands: &[Value]| b.op(&intrinsic.op).operands(operands).value(ty);
        define_function(scratch, &b, &symbol, &vec![ty; intrinsic.operands], op);
        [intrinsic.symbol, symbol]
    }));
    let bitcode = translate(scratch, output, options).map(|(module, _)| module.to_bitcode());
    scratch.erase();
    Ok(Some(Addition::Intrinsics(bitcode?, names)))
}

struct Missing {
    symbol: String,
    /// The `math` op that does the same.
    op: String,
    operands: usize,
    float: Float,
    lanes: Option<u32>,
}

impl Missing {
    fn of(module: &Module, symbol: String, math: &DeviceMath) -> Option<Self> {
        let (name, _) = symbol.strip_prefix("llvm.")?.split_once('.')?;
        let name = INTRINSICS.split(' ').find(|&known| known == name)?;
        let function = module.named_function(&symbol)?;
        let arguments = function.arguments();
        let ty = arguments.first()?.ty();
        let float = float_of(ty.scalar())?;
        let compiles = |call: LlvmValue| {
            (math.compiles_intrinsic)(name, float, call.fast_math_flags() & MAY_APPROXIMATE != 0)
        };
        (!function.users().all(compiles)).then(|| Self {
            op: format!("math.{}", if name == "pow" { "powf" } else { name }),
            operands: arguments.len(),
            float,
            lanes: ty.lanes(),
            symbol,
        })
    }
}

fn float_of(ty: LlvmType) -> Option<Float> {
    match ty.shape() {
        TypeShape::Half => Some(Float::F16),
        TypeShape::BFloat => Some(Float::Bf16),
        TypeShape::Float => Some(Float::F32),
        _ => (ty.to_string() == "double").then_some(Float::F64),
    }
}
