//! Masks, conditional writes, control flow and promises.

use crate::support::differential::{Case, Inputs, check};

const COMPARE_AND_SET: &str = "%same = arith.cmpi eq, %x, %a : $T\natomic.yield %b if %same : $T";
const GUARDED_ADD: &str = "%y = arith.addi %x, %a : $T
    %below = arith.cmpi ult, %x, %b : $T
    atomic.yield %y if %below : $T";
const CAPTURED_GUARD: &str = "%y = arith.addi %x, %a : $T\natomic.yield %y if %c : $T";
const BLOCKS: &str = "%less = arith.cmpi slt, %x, %a : $T
    cf.cond_br %less, ^less, ^join(%x : $T)
  ^less:
    %product = arith.muli %x, %b : $T
    cf.cond_br %c, ^join(%product : $T), ^early
  ^early:
    %odd = arith.trunci %x : $T to i1
    atomic.yield %a if %odd : $T
  ^join(%value: $T):
    %y = arith.xori %value, %b : $T
    atomic.yield %y : $T";
const COUNTED_LOOP: &str = "%from = arith.constant 0 : index
    %to = arith.constant 3 : index
    %step = arith.constant 1 : index
    %y = scf.for %turn = %from to %to step %step iter_args(%value = %x) -> $T {
      %product = arith.muli %value, %a : $T
      %sum = arith.addi %product, %b : $T
      scf.yield %sum : $T
    }
    atomic.yield %y : $T";
const BRANCH_LOOP: &str = "%one = arith.constant 1 : $T
    cf.br ^halve(%x : $T)
  ^halve(%value: $T):
    %half = arith.shrui %value, %one : $T
    %above = arith.cmpi ugt, %half, %a : $T
    cf.cond_br %above, ^halve(%half : $T), ^done
  ^done:
    atomic.yield %half : $T";

const SWITCH: &str = "%low = arith.trunci %b : $T to i2
    cf.switch %low : i2, [default: ^add(%a : $T), 1: ^add(%b : $T), -2: ^keep]
  ^add(%value: $T):
    %y = arith.addi %x, %value : $T
    atomic.yield %y : $T
  ^keep:
    atomic.yield %x : $T";
const INDEX_SWITCH: &str = "%low = arith.trunci %b : $T to i2
    %flag = arith.index_castui %low : i2 to index
    %low_bits = arith.extui %low : i2 to $T
    %value = scf.index_switch %flag -> $T
      case 1 { scf.yield %a : $T } case 3 { scf.yield %low_bits : $T } default { scf.yield %b : $T }
    %y = arith.subi %x, %value : $T
    atomic.yield %y : $T";
const GUARDED_COMPARE_AND_SET: &str = "%same = arith.cmpi eq, %x, %a : $T
    %both = arith.andi %same, %c : i1
    atomic.yield %b if %both : $T";

fn quick(types: &[&str], bodies: &[&str]) -> Vec<Case> {
    let case = |ty, body| Case::new(ty, body).with(|case| case.inputs = Inputs::Quick);
    types
        .iter()
        .flat_map(|ty| bodies.iter().map(move |body| case(ty, body)))
        .collect()
}

#[test]
fn conditional_writes() {
    let mut cases = quick(
        &["i4", "i8", "i32", "i64"],
        &[COMPARE_AND_SET, GUARDED_ADD, CAPTURED_GUARD],
    );
    let orderings = [
        "relaxed device",
        "release workgroup",
        "acq_rel system",
        "seq_cst device",
    ];
    for (case, ordering) in cases.iter_mut().zip(orderings.iter().cycle()) {
        case.ordering = ordering;
    }
    // Unlike a compare-exchange, this takes -0.0 for 0.0, and never a NaN.
    let equal_floats = "%same = arith.cmpf oeq, %x, %a : $T\natomic.yield %b if %same : $T";
    cases.extend(quick(&["f16", "bf16", "f32"], &[equal_floats]));
    check(cases);
}

#[test]
fn branches_and_loops() {
    check(quick(
        &["i8", "i32", "i64"],
        &[BLOCKS, COUNTED_LOOP, BRANCH_LOOP],
    ));
}

#[test]
fn switches_and_guards_that_fold() {
    check(quick(
        &["i8", "i32"],
        &[SWITCH, INDEX_SWITCH, GUARDED_COMPARE_AND_SET],
    ));
}

#[test]
fn llvm_constants_of_another_width() {
    let bodies = ["-3 : i8", "200 : ui8", "true", "-1 : index"].map(|constant| {
        format!("%k = llvm.mlir.constant({constant}) : $T\n%y = llvm.add %x, %k : $T\natomic.yield %y : $T")
    });
    check(quick(&["i32"], &bodies.each_ref().map(String::as_str)));
}

#[test]
fn vector_ops_and_branches_per_element() {
    let branches = "%y = scf.if %c -> $T {
          %product = arith.muli %x, %a : $T
          scf.yield %product : $T
        } else {
          scf.yield %b : $T
        }
        atomic.yield %y : $T";
    let bits = "%bits = vector.bitcast %x : $T to vector<3xi32>
        %square = arith.muli %bits, %bits : vector<3xi32>
        %y = vector.bitcast %square : vector<3xi32> to $T
        atomic.yield %y : $T";
    let fma = "%y = vector.fma %x, %a, %b : $T\natomic.yield %y : $T";
    let mut cases = quick(&["vector<3xi32>", "vector<4xi32>"], &[branches]);
    cases.extend(quick(&["vector<3xf32>"], &[bits, fma]));
    cases.iter_mut().for_each(|case| case.per_element = true);
    check(cases);
}

#[test]
fn masks() {
    let mut cases = quick(&["i8", "i32"], &[COMPARE_AND_SET, GUARDED_ADD, BLOCKS]);
    cases.extend(["i16", "i32", "index"].map(|ty| Case::binary(ty, "arith.addi")));
    cases.extend(["f16", "bf16", "f32"].map(|ty| Case::binary(ty, "arith.addf")));
    cases.push(Case::binary("complex<f32>", "complex.add"));
    cases.push(Case::binary("vector<4xf32>", "arith.addf").with(|case| case.per_element = true));
    cases.push(Case::new("!llvm.ptr", "atomic.yield %a : $T"));
    cases.iter_mut().for_each(|case| case.is_masked = true);
    check(cases);
}

#[test]
fn skipping_unchanged_values() {
    let mut cases = quick(&["i8", "i32"], &[GUARDED_ADD, "atomic.yield %x : $T"]);
    for ty in ["i16", "i32", "i64"] {
        cases.extend(
            ["arith.ori", "arith.andi", "arith.maxsi", "arith.muli"].map(|op| Case::binary(ty, op)),
        );
    }
    cases.extend(["arith.addf", "arith.maximumf"].map(|op| Case::binary("f32", op)));
    cases
        .iter_mut()
        .for_each(|case| case.promises = "skip_unchanged");
    check(cases);
}

#[test]
fn private_memory() {
    let on_stack = |case: Case| {
        let statement = format!(
            "%first = mem.load relaxed device $ADDRESS : $TYPES
            %stack = memref.alloca() : memref<$T>
            memref.store %first, %stack[] : memref<$T>
            %old, %new = atomic.modify acq_rel device %stack[] : memref<$T> -> $T {{
            ^bb0(%x: $T):
              {}
            }}
            %last = memref.load %stack[] : memref<$T>
            mem.store relaxed device %last, $ADDRESS : $TYPES",
            case.body
        );
        case.written_as(&statement)
    };
    let mut cases = quick(&["i8", "i32"], &[COMPARE_AND_SET, GUARDED_ADD, BLOCKS]);
    cases.push(Case::binary("f32", "arith.addf"));
    check(cases.into_iter().map(on_stack).collect());
}
