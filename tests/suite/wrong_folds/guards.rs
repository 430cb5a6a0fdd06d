//! Nothing that may trap leaves its guard or its mask. Here it would divide by zero.

use super::{Case, case, check, folded};

const CALLEE: &str = "func.func private @quotient(%a: i32, %b: i32) -> i32 {
  %q = arith.divui %a, %b : i32
  return %q : i32
}";

/// Each gives `%q`: the type, the statements, and the value for 7 and 2.
const DIVISIONS: [(&str, &str, u128); 9] = [
    (
        "index",
        "%q = affine.apply affine_map<()[a, n] -> (a mod n)>()[%a, %b]",
        1,
    ),
    (
        "index",
        "%q = affine.min affine_map<()[a, n] -> (a ceildiv n, 9)>()[%a, %b]",
        4,
    ),
    (
        "index",
        "%r, %q = affine.delinearize_index %a into (%b) : index, index",
        1,
    ),
    ("index", "%q = index.floordivs %a, %b", 3),
    ("index", "%q = index.remu %a, %b", 1),
    ("i32", "%q = llvm.sdiv %a, %b : $T", 3),
    ("i32", "%q = arith.ceildivui %a, %b : $T", 4),
    (
        "i32",
        "%q = func.call @quotient(%a, %b) : ($T, $T) -> $T",
        3,
    ),
    ("vector<1xi32>", "%q = arith.remsi %a, %b : $T", 1),
];

fn with_callee(case: Case) -> Case {
    case.with(|case| case.helpers = CALLEE.into())
}

#[test]
fn a_division_stays_behind_its_branch() {
    let guarded = DIVISIONS.map(|(ty, division, value)| {
        let body = format!(
            "%y = scf.if %c -> $T {{ {division}; %s = arith.addi %x, %q : $T; scf.yield %s : $T }} \
             else {{ scf.yield %x : $T }}"
        );
        with_callee(case(
            ty,
            &body,
            &[([10, 7, 0, 0], 10), ([10, 7, 2, 1], 10 + value)],
        ))
    });
    check(guarded.into());
}

/// With its new value unused, the instruction itself could carry the mask.
fn masked(ty: &str, statements: &str) -> Case {
    let body = format!("{statements}; %y = arith.addi %x, %q : $T");
    let case = case(ty, &body, &[([10, 7, 0, 0], 10)]).with(|case| case.is_masked = true);
    let modify = format!(
        "%old, %unused = atomic.modify relaxed device $ADDRESS : $TYPES {{\n^bb0(%x: $T):\n{}\n}}
         %new = arith.addi %old, %old : $T",
        case.body
    );
    case.written_as(&modify)
}

#[test]
fn a_division_stays_behind_its_mask() {
    check(
        DIVISIONS
            .map(|(ty, division, _)| with_callee(masked(ty, division)))
            .into(),
    );
}

#[test]
fn a_branch_on_what_may_be_poison_stays_behind_its_mask() {
    let branch = "%q = affine.if affine_set<()[n] : (n >= 0)>()[%a] -> $T { affine.yield %a : $T } \
        else { affine.yield %b : $T }";
    let text = folded(&masked("index", branch));
    let first_branch = text.lines().find(|line| line.contains(".if ")).unwrap();
    let mask = text
        .lines()
        .find(|line| line.contains("memref.load") && line.contains("<i1>"));
    let mask = mask.unwrap().split_whitespace().next().unwrap();
    assert!(first_branch.contains(&format!("scf.if {mask} ")), "{text}");
}
