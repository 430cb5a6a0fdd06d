//! Bodies that treat each element of a vector alone, and can so be applied to a part of it.

use crate::analysis::Symbols;
use mlir_atomics_ir::{Error, NameSet, Op, Region, Value};
use rustc_hash::FxHashSet;
use std::sync::LazyLock;

/// The values that depend on the old value.
type Varying = FxHashSet<Value>;

pub fn check(update: Op, symbols: &Symbols) -> Result<(), Error> {
    let lanes = update.result(0).ty().shape();
    let body = update.region(0);
    follow(body, &[true], &mut Varying::default(), &lanes, symbols).map(|_| ())
}

/// Given which arguments depend on the old value, tells which results do.
fn follow(
    region: Region,
    arguments: &[bool],
    varying: &mut Varying,
    lanes: &[Option<i64>],
    symbols: &Symbols,
) -> Result<Vec<bool>, Error> {
    let refuse = |op: Op| {
        op.error(format!(
            "a per_element body must be elementwise in the old value, and '{}' is not; use \
             elementwise ops and selects, or drop per_element",
            op.name()
        ))
    };
    let block = region.entry().expect("a body has a block");
    let exit = block.last().expect("a block has a terminator");
    if region.blocks().count() > 1 {
        return Err(refuse(exit));
    }
    let marked = |values: Vec<Value>, marks: &[bool]| -> Vec<Value> {
        values
            .into_iter()
            .zip(marks)
            .filter_map(|(value, &mark)| mark.then_some(value))
            .collect()
    };
    varying.extend(marked(block.arguments(), arguments));
    for op in block.ops() {
        let inputs: Vec<bool> = op
            .inputs()
            .iter()
            .map(|input| varying.contains(input))
            .collect();
        let body = symbols
            .callee(op)
            .and_then(|function| function.regions().next());
        if op == exit {
            return Ok(inputs);
        } else if !inputs.contains(&true) || super::is_annotation(op) {
            continue;
        } else if let Some(body) = body.filter(|body| body.entry().is_some()) {
            varying.extend(marked(
                op.results(),
                &follow(body, &inputs, &mut Varying::default(), lanes, symbols)?,
            ));
        } else if op.name() == "scf.if" {
            for branch in op.regions().filter(|branch| branch.entry().is_some()) {
                let results = follow(branch, &[], varying, lanes, symbols)?;
                varying.extend(marked(op.results(), &results));
            }
        } else if is_elementwise(op) && op.results().iter().all(|r| r.ty().shape() == lanes) {
            varying.extend(op.results());
        } else {
            return Err(refuse(op));
        }
    }
    Ok(Vec::new())
}

/// The llvm dialect has no trait for this.
static LLVM_ELEMENTWISE: LazyLock<NameSet> = LazyLock::new(|| {
    NameSet::new(
        "llvm.{add,sub,mul,and,or,xor,shl,ashr,lshr,sdiv,udiv,srem,urem,icmp,select,freeze,bitcast}
         llvm.{fadd,fsub,fmul,fdiv,frem,fneg,fcmp,fpext,fptrunc,fptosi,fptoui,sitofp,uitofp}
         llvm.{sext,zext,trunc,ptrtoint,inttoptr,addrspacecast,getelementptr}
         llvm.intr.{abs,bitreverse,bswap,ctlz,ctpop,cttz,fshl,fshr,ptrmask,expect,ssa.copy}
         llvm.intr.{s,u}{max,min,cmp,add.sat,sub.sat,shl.sat} llvm.intr.{l,ll}{rint,round}
         llvm.intr.{fabs,copysign,fma,fmuladd,sqrt,maxnum,minnum,maximum,minimum,is.fpclass,ldexp}
         llvm.intr.{ceil,floor,trunc,rint,nearbyint,round,roundeven,pow,powi,atan2}
         llvm.intr.{exp,log}{,2,10} llvm.intr.{sin,cos,tan}{,h} llvm.intr.a{sin,cos,tan}
         llvm.intr.experimental.constrained.*",
    )
});

pub fn is_elementwise(op: Op) -> bool {
    op.is_elementwise() || op.name() == "vector.bitcast" || LLVM_ELEMENTWISE.contains(op.name())
}
