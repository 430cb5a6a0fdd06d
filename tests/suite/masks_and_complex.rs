//! `per_element` ops under a vector mask, and on complex numbers.

#[cfg(target_arch = "x86_64")]
mod kernels;
#[cfg(target_arch = "x86_64")]
mod values;

use crate::support::{assert_contains, families, opt};
use mlir_atomics::{
    Access, Ordering, RmwKind, Scope,
    melior::ir::{Block, BlockLike, Location, Type, operation::OperationLike},
};

/// A function of one op on `%p`, with `%v` of the type and `%m` of the mask's.
fn function(ty: &str, mask: &str, op: &str) -> String {
    format!("func.func @f(%p: !llvm.ptr<1>, %v: {ty}, %m: {mask}) {{\n{op}\nreturn\n}}\n")
        .replace("$T", ty)
}

fn complex_body(body: &str) -> String {
    let op = format!(
        "%old, %new = atomic.modify relaxed device per_element %p : !llvm.ptr<1> -> $T {{
         ^bb0(%x: $T):\n%re = complex.re %x : $T\n%im = complex.im %x : $T\n{body}\n}}"
    );
    function("complex<f32>", "i1", &op)
}

#[test]
fn a_vector_mask_survives_text_and_bytecode_wherever_it_is_defined() {
    let source = "func.func @f(%p: !llvm.ptr) {
        cf.br ^define
        ^use:
        %v = mem.load relaxed device per_element %p if %m : !llvm.ptr, vector<2xi1> -> complex<f32>
        %w = mem.load relaxed device per_element %p if %bit : !llvm.ptr -> vector<2xf32>
        return
        ^define:
        %m = arith.constant dense<[true, false]> : vector<2xi1>
        %bit = arith.constant true
        %u = mem.load relaxed device per_element %p if %m : !llvm.ptr -> vector<2xi8>
        cf.br ^use
    }";
    let run = opt(&[], source);
    let text = run.success();
    assert_eq!(run.stderr, "");
    assert_contains(&text, ": !llvm.ptr, vector<2xi1> -> vector<2xi8>");
    assert_eq!(opt(&[], &text).success(), text);
    let bytecode = opt(&["--emit=bytecode"], source).stdout;
    assert_eq!(opt(&[], bytecode).success(), text);
}

#[test]
fn what_makes_no_sense_is_refused_with_its_reason() {
    let load = |words: &str, mask: &str| {
        let op =
            format!("%o = mem.load relaxed device {words} %p if %m : !llvm.ptr<1>, {mask} -> $T");
        function("vector<4xi32>", mask, &op)
    };
    let swapped = "%y = complex.create %im, %re : $T\natomic.yield %y : $T";
    let guarded = "%c = arith.cmpf olt, %re, %re : f32\natomic.yield %v if %c : $T";
    let chosen = "%c = arith.cmpf olt, %re, %re : f32\n%y = arith.select %c, %x, %v : $T
        atomic.yield %y : $T";
    let asserted =
        "%c = arith.cmpf ord, %re, %re : f32\ncf.assert %c, \"NaN\"\natomic.yield %v : $T";
    let product = "%y = complex.mul %x, %v : $T\natomic.yield %y : $T";
    let maximum = "%o = mem.rmw fmax relaxed device per_element %v, %p : !llvm.ptr<1> -> $T";
    let exchange =
        "%o, %ok = mem.cmpxchg relaxed relaxed device %v, %v, %p if %m : !llvm.ptr<1> -> $T";
    let cases = [
        (load("", "vector<4xi1>"), "a vector mask needs per_element"),
        (
            load("per_element", "vector<2xi1>"),
            "or 'vector<4xi1>', not",
        ),
        (load("per_element", "vector<4xi8>"), "1-D vector of i1"),
        (
            function("vector<2xi8>", "vector<2xi1>", exchange),
            "must be an i1",
        ),
        (function("complex<f32>", "i1", maximum), "fmax needs floats"),
        (complex_body(product), "'complex.mul' mixes them"),
        (complex_body(chosen), "'arith.select' mixes them"),
        (
            complex_body(swapped),
            "gives one part a value from the other",
        ),
        (
            complex_body(guarded),
            "a condition that depends on the old value",
        ),
        (complex_body(asserted), "'cf.assert' may trap on a part"),
    ];
    let sources = Vec::from_iter(cases.iter().map(|(source, _)| source.as_str()));
    let flags = ["--convert-atomic-to-mem", "--split-input-file"];
    let run = opt(&flags, sources.join("// -----\n"));
    let errors = Vec::from_iter(run.stderr.lines().filter(|line| line.contains(": error: ")));
    assert_eq!(errors.len(), cases.len(), "{}", run.stderr);
    for (error, (_, reason)) in errors.into_iter().zip(cases) {
        assert_contains(error, reason);
    }
}

#[test]
fn every_piece_keeps_the_ordering_and_the_scope_down_to_the_code() {
    let ops = "%a = mem.rmw add seq_cst device per_element %v, %p if %m : !llvm.ptr<1> -> $T
        mem.store seq_cst device per_element %a, %p if %m : !llvm.ptr<1> -> $T
        %z = mem.load seq_cst device per_element %p if %m : !llvm.ptr<1> -> complex<f32>
        %b = mem.rmw fadd seq_cst device per_element %z, %p : !llvm.ptr<1> -> complex<f32>";
    let source = function("vector<2xi32>", "vector<2xi1>", ops);
    for family in families() {
        let target = format!("--target={}", family.default_target);
        let legal = opt(&[&target, "--legalize-mem"], &source).success();
        let is_first_guess =
            |line: &&str| line.contains("seed") || line.contains("mem.load relaxed");
        let accesses = legal
            .lines()
            .filter(|line| line.contains("mem.") && !line.contains("mem.piece"));
        let accesses = Vec::from_iter(accesses.filter(|line| !is_first_guess(line)));
        assert!(accesses.len() >= 7, "{legal}");
        for access in accesses {
            assert!(
                access.contains("seq_cst") && access.contains("device"),
                "{access}\n{legal}"
            );
        }
        let pass = format!("--convert-atomic-to-{}", family.name);
        // Metal has no assembly to audit.
        let output: &[&str] = match family.name {
            "air" => &["--emit=llvm"],
            _ => &["--emit=asm", "--audit"],
        };
        opt(&[&[&pass[..]], output].concat(), &source).success();
    }
}

#[test]
fn a_complex_add_is_two_float_adds_however_it_is_spelled() {
    let by_parts = |second| {
        format!(
            "%a = complex.re %v : $T\n%b = complex.im %v : $T\n%r = arith.addf %a, %re : f32
             %i = arith.{second} %im, %b : f32\n%y = complex.create %r, %i : $T\natomic.yield %y : $T"
        )
    };
    let whole = |name| format!("%y = complex.{name} %x, %v : $T\natomic.yield %y : $T");
    let bodies = [
        whole("add"),
        whole("sub"),
        by_parts("addf"),
        by_parts("subf"),
    ];
    let source = bodies.map(|body| complex_body(&body)).join("// -----\n");
    for target in ["sm_80", "gfx942", "metal-3.1"] {
        let target = format!("--target={target}");
        let passes = [
            "--convert-atomic-to-mem",
            "--legalize-mem",
            "--split-input-file",
        ];
        let legal = opt(
            &[&passes[..], &[&target, "--deny=cas-loop"]].concat(),
            &source,
        )
        .success();
        let adds = legal
            .lines()
            .filter(|it| it.contains("mem.rmw f") && it.ends_with("-> f32"));
        assert_eq!(adds.count(), 8, "{legal}");
    }
}

#[test]
fn the_builders_take_a_vector_mask_and_a_complex_number() {
    let context = mlir_atomics::context();
    let here = Location::unknown(&context);
    let types = ["!llvm.ptr<1>", "complex<f32>", "vector<2xi1>"];
    let block = Block::new(&types.map(|ty| (Type::parse(&context, ty).unwrap(), here)));
    let [address, value, mask] = [0, 1, 2].map(|at| block.argument(at).unwrap().into());
    let access = Access::new(
        &context,
        Ordering::Release,
        Scope::Device,
        address,
        &[],
        here,
    );
    let add = block.append_operation(access.per_element().mask(mask).rmw(RmwKind::Fadd, value));
    assert!(add.verify());
    assert_contains(&add.to_string(), "vector<2xi1>");
}
