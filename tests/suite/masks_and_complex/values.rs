//! Runs every target's expansion on this machine, against the body as plain code.
#![allow(unsafe_code)]

use crate::support::{
    Library,
    differential::{Case, Inputs, Type, check},
    opt,
};
use std::ffi::c_void;

fn per_element(case: Case) -> Case {
    case.with(|case| (case.per_element, case.inputs) = (true, Inputs::Quick))
}

/// `%mask` has the low bits of `%c`.
fn mask_of_c(lanes: usize) -> String {
    let bits = Vec::from_iter((0..lanes).map(|lane| (1 << lane).to_string())).join(", ");
    format!(
        "%bits = arith.constant dense<[{bits}]> : vector<{lanes}xi8>
         %all = vector.broadcast %c : i8 to vector<{lanes}xi8>
         %kept = arith.andi %all, %bits : vector<{lanes}xi8>
         %mask = arith.cmpi eq, %kept, %bits : vector<{lanes}xi8>\n"
    )
}

/// Casts `%name` to a vector of integers, as `%name_ints`.
fn to_ints(name: &str, ty: &Type) -> String {
    let ints = format!("vector<{}xi{}>", ty.lanes, ty.element_bits);
    let element = &ty.element;
    match ty.name.starts_with("complex") {
        true => format!(
            "%{name}_re = complex.re %{name} : $T\n%{name}_im = complex.im %{name} : $T
             %{name}_pair = vector.from_elements %{name}_re, %{name}_im : vector<2x{element}>
             %{name}_ints = arith.bitcast %{name}_pair : vector<2x{element}> to {ints}\n"
        ),
        false => format!("%{name}_ints = arith.bitcast %{name} : $T to {ints}\n"),
    }
}

fn from_ints(name: &str, ty: &Type) -> String {
    let (ints, element) = (
        format!("vector<{}xi{}>", ty.lanes, ty.element_bits),
        &ty.element,
    );
    match ty.name.starts_with("complex") {
        true => format!(
            "%{name}_pair = arith.bitcast %{name}_ints : {ints} to vector<2x{element}>
             %{name}_re = vector.extract %{name}_pair[0] : {element} from vector<2x{element}>
             %{name}_im = vector.extract %{name}_pair[1] : {element} from vector<2x{element}>
             %{name} = complex.create %{name}_re, %{name}_im : $T\n"
        ),
        false => format!("%{name} = arith.bitcast %{name}_ints : {ints} to $T\n"),
    }
}

/// `op` gives `%got` and `%put` under `%mask`, and `compute` gives `%y` from `%x` as plain code.
///
/// The harness expects the memory's values as results. So those of the elements that are off are
/// put in with an xor, which shows any bit that was not zero.
fn masked(ty: &str, compute: &str, op: &str) -> Case {
    let parsed = Type::named(ty);
    let (lanes, mask) = (parsed.lanes, mask_of_c(parsed.lanes));
    let ints = format!("vector<{lanes}xi{}>", parsed.element_bits);
    let choose = |name: &str, on: &str, off: &str| {
        format!(
            "%{name}_ints = arith.select %mask, %{on}_ints, %{off}_ints : vector<{lanes}xi1>, {ints}\n"
        )
    };
    let (to, from) = (
        |name| to_ints(name, &parsed),
        |name| from_ints(name, &parsed),
    );
    let body = [
        format!("{mask}{compute}\n"),
        to("x") + &to("y") + &choose("z", "y", "x") + &from("z"),
        "atomic.yield %z : $T".into(),
    ];
    let statement = [
        format!("{mask}%before = mem.load relaxed device per_element $ADDRESS : $TYPES\n{op}\n"),
        to("before") + &to("got") + &to("put"),
        format!("%zero_ints = arith.constant dense<0> : {ints}\n")
            + &choose("off", "zero", "before"),
        format!("%old_ints = arith.xori %got_ints, %off_ints : {ints}\n") + &from("old"),
        format!("%new_ints = arith.xori %put_ints, %off_ints : {ints}\n") + &from("new"),
    ];
    let case = per_element(Case::new(ty, &body.concat())).written_as(&statement.concat());
    case.with(|case| case.operands[2] = Type::named("i8"))
}

fn modify(body: &str) -> String {
    format!(
        "%got, %put = atomic.modify relaxed device per_element $ADDRESS if %mask : $TYPES {{
         ^bb0(%x: $T):\n{body}\n}}"
    )
}

fn masked_body(ty: &str, compute: &str) -> Case {
    masked(
        ty,
        compute,
        &modify(&format!("{compute}\natomic.yield %y : $T")),
    )
}

fn masked_binary(ty: &str, op: &str) -> Case {
    masked_body(ty, &format!("%y = {op} %x, %a : $T"))
}

#[test]
fn only_the_elements_that_are_on_change_and_the_others_give_zeros() {
    let load = "%put = mem.load acquire device per_element $ADDRESS if %mask : $TYPES";
    let stored = format!(
        "{}\nmem.store release device per_element %a, $ADDRESS if %mask : $TYPES\n{load}",
        load.replace("%put", "%got")
    );
    let taken = "%true = arith.constant true\n%y = arith.select %true, %a, %a : $T";
    let rmw = format!(
        "%got = mem.rmw fsub acq_rel device per_element %a, $ADDRESS if %mask : $TYPES\n{load}"
    );
    let is_large = "%limit = arith.constant 100 : i8\n%large = arith.cmpi ugt, %c, %limit : i8
        %sum = arith.addi %x, %a : $T";
    // Each divisor that is off is zero.
    let divisor = "%one = arith.constant dense<1> : $T\n%odd = arith.ori %b, %one : $T";
    let quotient = "%q = arith.divui %a, %d : $T\n%y = arith.addi %x, %q : $T";
    let divided = format!(
        "{divisor}\n%none = arith.constant dense<0> : $T
         %d = arith.select %mask, %odd, %none : vector<4xi1>, $T\n{}",
        modify(&format!("{quotient}\natomic.yield %y : $T"))
    );
    let of_scalars = |case: Case| case.with(|it| it.memref_of = Some(it.ty.element.clone()));
    check(vec![
        of_scalars(masked_binary("vector<4xf32>", "arith.addf")),
        of_scalars(masked_binary("vector<3xi16>", "arith.maxsi")),
        masked_binary("vector<4xf16>", "arith.addf"),
        masked_binary("vector<4xi8>", "arith.muli").with(|it| it.memref_of = None),
        masked_binary("vector<1xi32>", "arith.xori"),
        masked_binary("vector<2xi64>", "arith.subi").with(|it| it.space = 3),
        masked_binary("complex<f32>", "complex.add"),
        masked_body("complex<f32>", "%y = complex.conj %x : $T"),
        masked_body("complex<f16>", taken),
        masked("vector<2xi32>", taken, &stored),
        masked("complex<f32>", "%y = complex.sub %x, %a : $T", &rmw),
        masked(
            "vector<2xi32>",
            &format!("{is_large}\n%y = arith.select %large, %sum, %x : $T"),
            &modify(&format!("{is_large}\natomic.yield %sum if %large : $T")),
        ),
        masked(
            "vector<4xi32>",
            &format!("{divisor}\n{}", quotient.replace("%d ", "%odd ")),
            &divided,
        ),
    ]);
}

#[test]
fn each_part_of_a_complex_number_is_updated_alone() {
    let by_parts = |ty: &str, part: &str, [first, second]: [&str; 2]| {
        let body = format!(
            "%re = complex.re %x : $T\n%im = complex.im %x : $T
             %p = complex.re %a : $T\n%q = complex.im %a : $T
             %r = arith.{first} %re, %q : {part}\n%i = arith.{second} %im, %p : {part}
             %y = complex.create %r, %i : $T\natomic.yield %y : $T"
        );
        Case::new(ty, &body)
    };
    let copy = "%old = mem.load acquire device per_element $ADDRESS : $TYPES
        mem.store release device per_element %a, $ADDRESS : $TYPES
        %new = mem.rmw xchg seq_cst device per_element %a, $ADDRESS : $TYPES";
    let mut cases = Vec::new();
    for part in ["f16", "f32", "f64"] {
        let ty = &format!("complex<{part}>");
        cases.extend([
            Case::binary(ty, "complex.add"),
            by_parts(ty, part, ["mulf", "subf"]),
        ]);
    }
    cases.extend([
        Case::binary("complex<f64>", "complex.sub").with(|it| it.is_masked = true),
        by_parts("complex<f32>", "f32", ["subf", "addf"]),
        (Case::new("complex<f64>", "").written_as(copy)).expecting(|_, [a, ..]| a),
    ]);
    check(cases.into_iter().map(per_element).collect());
}

#[repr(align(4096))]
struct Page([u32; 1024]);

unsafe extern "C" {
    fn mprotect(address: *mut c_void, length: usize, protection: i32) -> i32;
}

#[test]
fn elements_that_are_off_may_lie_in_a_page_that_faults() {
    const TARGETS: [&str; 4] = ["x86-64", "metal-3.2", "gfx942", "sm_90"];
    let access = "%p if %mask {alignment = 4} : !llvm.ptr<1> -> vector<4xf32>";
    let function = |number: usize| {
        format!(
            "func.func @f{number}(%p: !llvm.ptr<1>, %c: i8) {{\n{}
             %v = mem.load acquire device per_element {access}
             %w = mem.rmw fadd relaxed device per_element %v, {access}
             %u = mem.rmw fmaximum relaxed device per_element %w, {access}
             %sum = arith.addf %u, %w : vector<4xf32>
             mem.store release device per_element %sum, {access}\nreturn\n}}",
            mask_of_c(4)
        )
    };
    let legal = |(number, target): (usize, &&str)| {
        let text = opt(
            &["--legalize-mem", &format!("--target={target}")],
            function(number),
        )
        .success();
        String::from_iter(
            text.split_inclusive('\n')
                .filter(|line| line.starts_with(' ')),
        )
    };
    let library = Library::compile(
        &String::from_iter(TARGETS.iter().enumerate().map(legal)),
        &[],
    );

    // They are leaked, as two of them can no longer be touched.
    let [before, page, after] = Box::leak(Box::new([(); 3].map(|()| Page([0; 1024]))));
    for guard in [before, after] {
        // SAFETY: it is a whole page, which nothing else uses.
        assert_eq!(unsafe { mprotect(guard.0.as_mut_ptr().cast(), 4096, 0) }, 0);
    }
    for (number, target) in TARGETS.iter().enumerate() {
        // SAFETY: that is its signature.
        let run = unsafe { library.function::<extern "C" fn(*mut u32, u8)>(&format!("f{number}")) };
        page.0.fill(1f32.to_bits());
        let start = page.0.as_mut_ptr();
        run(start.wrapping_sub(1), 0b0110);
        run(start.wrapping_add(1021), 0b0101);
        run(std::ptr::null_mut(), 0);
        let changed = (0..1024).filter(|&at| page.0[at] != 1f32.to_bits());
        assert_eq!(Vec::from_iter(changed), [0, 1, 1021, 1023], "{target}");
        assert_eq!(page.0[0], 3f32.to_bits(), "{target}");
    }
}
