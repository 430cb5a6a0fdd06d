//! LLVM IR computes the same on this machine before and after it is finished for Metal.

use crate::support::{
    assert_contains, assert_llvm_15_reads,
    host_air::{HostAir, emit_air},
};
use regex::Regex;

/// Three operands, and the result.
type Frame = [u128; 4];

/// A type, and code that makes `%r` of `%a`, `%b` and `%c` of that type. `$T` stands for the type,
/// `$B` for its flags and `$N` for its width.
type Case = (&'static str, String);

fn bits_of(ty: &str) -> u32 {
    match (ty, ty.trim_matches(['<', '>']).split_once(" x ")) {
        (_, Some((lanes, element))) => lanes.parse::<u32>().unwrap() * bits_of(element),
        ("half" | "bfloat", _) => 16,
        ("float", _) => 32,
        _ => ty[1..].parse().unwrap(),
    }
}

fn function(number: usize, (ty, code): &Case) -> String {
    let bits = bits_of(ty);
    let [narrow, widen] = if bits == 128 {
        ["bitcast"; 2]
    } else {
        ["trunc", "zext"]
    };
    let mut text = format!("define void @f{number}(ptr addrspace(1) %m) {{\nentry:\n");
    for (slot, name) in ["a", "b", "c", "r"].into_iter().enumerate() {
        text += &format!("%{name}.at = getelementptr [2 x i64], ptr addrspace(1) %m, i32 {slot}\n");
    }
    for name in ["a", "b", "c"] {
        text += &format!(
            "%{name}.all = load i128, ptr addrspace(1) %{name}.at
             %{name}.bits = {narrow} i128 %{name}.all to i$N
             %{name} = bitcast i$N %{name}.bits to $T\n"
        );
    }
    // The bits of a NaN are not specified.
    let settle = match ty.contains("float") || ty.contains("half") {
        true => "%nan = fcmp uno $T %r, %r  %settled = select $B %nan, $T $ONES, $T %r",
        false => "%settled = bitcast $T %r to $T",
    };
    text += &format!(
        "{code}\n{settle}
         %r.bits = bitcast $T %settled to i$N
         %r.all = {widen} i$N %r.bits to i128
         store i128 %r.all, ptr addrspace(1) %r.at
         ret void\n}}\n"
    );
    let flags = (ty.split_once(" x ")).map_or("i1".into(), |(start, _)| format!("{start} x i1>"));
    text.replace("$ONES", "bitcast (i$N -1 to $T)")
        .replace("$T", ty)
        .replace("$B", &flags)
        .replace("$N", &bits.to_string())
}

/// Bits with the edges of integers and floats of any width in them.
fn sample(random: &mut fastrand::Rng, bits: u32) -> u128 {
    const EDGES: [u128; 10] = [
        0,
        0x7c00,
        0x7f80,
        0x7f80_0000,
        0xb400,
        0xbe80,
        0xbe80_0000,
        0x4100,
        0x4020,
        0x4020_0000,
    ];
    let sign = u128::from(random.bool()) << (bits - 1);
    match random.u8(..5) {
        0 => EDGES[random.usize(..EDGES.len())] ^ sign,
        1 => random.i128(-3..4) as u128 ^ sign,
        2 => random.u128(..) >> random.u32(..128),
        _ => random.u128(..),
    }
}

/// `rest` is the module beside the cases.
fn check(cases: &[Case], rest: &str) {
    let functions = cases
        .iter()
        .enumerate()
        .map(|(number, case)| function(number, case));
    let source = functions.collect::<String>() + rest;
    let reference = HostAir::load(&source);
    let unwanted = r"overflow|frem|fcmp (uno|ord)|to i1\n|load [\[{]|@llvm\.(v|fma\.|fsh|round|m..imum)|\bi([2-79]|2\d|33|48|65|96|128)\b";
    for flags in [&[][..], &["-O2"]] {
        let text = emit_air(flags, &source).success();
        assert_eq!(Regex::new(unwanted).unwrap().find(&text), None);
        assert_llvm_15_reads(&text);
        let air = HostAir::load(&text);
        for (number, case) in cases.iter().enumerate() {
            let name = format!("f{number}");
            let (expected, actual) = (reference.function::<Frame>(&name), air.function(&name));
            let mut random = fastrand::Rng::with_seed(number as u64);
            for _ in 0..300 {
                let frame = [(); 4].map(|()| sample(&mut random, bits_of(case.0)));
                assert!(
                    actual(frame) == expected(frame),
                    "{case:?} {flags:?} on {frame:x?} gives {:x?}, not {:x?}",
                    actual(frame),
                    expected(frame)
                );
            }
        }
    }
}

fn on(types: &[&'static str], codes: &[String]) -> Vec<Case> {
    let of_type = |&ty: &&'static str| codes.iter().map(move |code| (ty, code.clone()));
    types.iter().flat_map(of_type).collect()
}

/// `template` with each of the words in place of its `#`.
fn each(words: &str, template: &str) -> Vec<String> {
    Vec::from_iter(words.split(' ').map(|word| template.replace('#', word)))
}

#[test]
fn integers_of_any_width() {
    let anywhere = [
        each("add sub mul and or xor", "%r = # $T %a, %b"),
        each(
            "eq ult sle sgt",
            "%f = icmp # $T %a, %b  %r = select $B %f, $T %c, $T %b",
        ),
        each("sext zext", "%t = trunc $T %a to $B  %r = # $B %t to $T"),
    ];
    let mut cases = on(
        &["i5", "i33", "i65", "i128", "<3 x i7>"],
        &anywhere.concat(),
    );
    let shift =
        "%t = trunc $T %b to i8  %k = urem i8 %t, $N  %n = zext i8 %k to $T  %r = # $T %a, %n";
    cases.extend(on(&["i24", "i96", "i128"], &each("shl lshr ashr", shift)));
    let divide = "%z = icmp sgt $T %b, 0  %d = select i1 %z, $T %b, $T -3  %r = # $T %a, %d";
    cases.extend(on(&["i5", "i48"], &each("udiv urem sdiv srem", divide)));
    let memory = "store volatile $T %a, ptr addrspace(1) %b.at  %r = load volatile $T, ptr addrspace(1) %c.at";
    cases.extend(on(
        &["i24", "i56", "i96", "<8 x i1>", "<4 x i4>"],
        &[memory.into()],
    ));
    let branches = "switch $T %a, label %end [$T -1, label %end  $T 2, label %other]
        other: %x = freeze $T %c  br label %end
        end: %r = phi $T [%b, %entry], [%b, %entry], [%x, %other]";
    let floats = "%f = sitofp $T %a to float  %h = fmul float %f, 0.5  %r = fptosi float %h to $T";
    cases.extend(on(&["i3", "i33"], &[branches.into(), floats.into()]));
    check(&cases, "");
}

#[test]
fn integer_intrinsics() {
    let flagged = "%p = call {$T, $B} @llvm.#.with.overflow($T %a, $T %b)
        %v = extractvalue {$T, $B} %p, 0  %f = extractvalue {$T, $B} %p, 1
        %s = sext $B %f to $T  %r = xor $T %v, %s";
    let overflows = each("sadd ssub uadd usub smul umul", flagged);
    let others = [
        each(
            "smin umax sadd.sat ssub.sat uadd.sat usub.sat scmp ucmp",
            "%r = call $T @llvm.#($T %a, $T %b)",
        ),
        each("ctpop bitreverse", "%r = call $T @llvm.#($T %a)"),
        each("abs ctlz cttz", "%r = call $T @llvm.#($T %a, i1 false)"),
        each("fshl fshr", "%r = call $T @llvm.#($T %a, $T %b, $T %c)"),
    ];
    let mut cases = on(
        &["i7", "i64", "<2 x i32>"],
        &[overflows, others.concat()].concat(),
    );
    cases.push(("i48", "%r = call $T @llvm.bswap($T %a)".into()));
    let shift = "%n = and $T %b, 15  %r = call $T @llvm.#.sat($T %a, $T %n)";
    cases.extend(on(&["i16"], &each("sshl ushl", shift)));
    let reduce =
        "%x = call i16 @llvm.vector.reduce.#($T %a)  %r = insertelement $T %b, i16 %x, i32 1";
    cases.extend(on(&["<5 x i16>"], &each("add mul xor smin umax", reduce)));
    check(&cases, "");
}

#[test]
fn float_intrinsics() {
    let exact = [
        each(
            "fabs round roundeven nearbyint floor sqrt",
            "%r = call $T @llvm.#($T %a)",
        ),
        each(
            "copysign minimum maximum minimumnum",
            "%r = call $T @llvm.#($T %a, $T %b)",
        ),
        each("frem", "%r = # $T %a, %b"),
        each(
            "uno ord",
            "%f = fcmp # $T %a, %b  %r = select $B %f, $T %c, $T zeroinitializer",
        ),
        each(
            "3 96 264 660",
            "%f = call $B @llvm.is.fpclass($T %a, i32 #)  %r = select $B %f, $T %c, $T %b",
        ),
    ];
    let mut cases = on(&["half", "bfloat", "<3 x float>"], &exact.concat());
    let scalars = [
        each(
            "fptosi fptoui",
            "%i = call i$N @llvm.#.sat($T %a)  %h = lshr i$N %i, 2  %r = bitcast i$N %h to $T",
        ),
        each(
            "ldexp",
            "%n = ashr i32 %b.bits, 24  %r = call $T @llvm.#($T %a, i32 %n)",
        ),
        each(
            "powi",
            "%n = ashr i32 %b.bits, 26  %r = call $T @llvm.#($T -2.0, i32 %n)",
        ),
        each("fma", "%r = call $T @llvm.#($T %a, $T %b, $T %c)"),
    ];
    cases.extend(on(&["float"], &scalars.concat()));
    check(&cases, "");
}

#[test]
fn a_bf16_multiply_add_rounds_once() {
    let case = (
        "bfloat",
        "%r = call $T @llvm.fma($T %a, $T %b, $T %c)".into(),
    );
    let air = HostAir::load(&emit_air(&[], &function(0, &case)).success());
    // The product is halfway between two numbers, and the addend is lost in an `f32` sum.
    let result = |addend| air.function::<Frame>("f0")([0x3fc0, 0x3f83, addend, 0])[3];
    assert_eq!([0x0d80, 0, 0x8d80].map(result), [0x3fc5, 0x3fc4, 0x3fc4]);
}

#[test]
fn what_the_optimiser_makes() {
    let sum = "%n = and $T %a, 255  br label %loop
        loop: %i = phi $T [0, %entry], [%j, %loop]  %s = phi $T [%b, %entry], [%r, %loop]
        %q = mul $T %i, %i  %r = add $T %s, %q  %j = add $T %i, 1
        %on = icmp ult $T %i, %n  br i1 %on, label %loop, label %end
        end:";
    let table = "%k = and $T %a, 7  switch $T %k, label %end [$T 0, label %x  $T 1, label %y  $T 2, label %z]
        x: br label %end  y: br label %end  z: br label %end
        end: %r = phi $T [5, %entry], [900, %x], [-7, %y], [12345, %z]";
    let mut cases = on(&["i32", "i64"], &[sum.into(), table.into()]);
    let count = "%f = icmp slt $T %a, %b  %w = zext $B %f to $T
        %x = call i32 @llvm.vector.reduce.add($T %w)  %r = insertelement $T %c, i32 %x, i32 0";
    let high =
        "%x = zext $T %a to <2 x i128>  %y = sext $T %b to <2 x i128>  %p = mul <2 x i128> %x, %y
        %h = lshr <2 x i128> %p, splat (i128 64)  %r = trunc <2 x i128> %h to $T";
    let masked = "%f = icmp slt $T %a, %b  %r = call $T @llvm.masked.load(ptr addrspace(1) align 4 %c.at, $B %f, $T %a)";
    let record = "%s = load volatile {i8, [2 x i16], i32}, ptr addrspace(1) %b.at  %r = extractvalue {i8, [2 x i16], i32} %s, 1, 1";
    let constant = "%i = and i32 %a, 1  %e = getelementptr [2 x i32], ptr @pair, i32 0, i32 %i  %r = load i32, ptr %e";
    let others = [
        ("<4 x i32>", count),
        ("<2 x i64>", high),
        ("<4 x i32>", masked),
        ("i16", record),
        ("i32", constant),
    ];
    // These would become calls of the C library.
    let tangent = "%s = call fast $T @llvm.sin($T %a)  %k = call fast $T @llvm.cos($T %a)
        %r = fdiv fast $T %s, %k";
    let fill = "%s = alloca [64 x i32]  br label %loop
        loop: %i = phi i32 [0, %entry], [%j, %loop]  %e = getelementptr i32, ptr %s, i32 %i
        store i32 258, ptr %e  %j = add i32 %i, 1  %on = icmp ult i32 %j, %b
        br i1 %on, label %loop, label %end
        end: %at = getelementptr i32, ptr %s, i32 %a  %r = load i32, ptr %at";
    for (ty, code) in [("float", tangent), ("i32", fill)] {
        emit_air(&["-O2"], &function(0, &(ty, code.into()))).success();
    }
    cases.extend(others.map(|(ty, code)| (ty, code.into())));
    check(
        &cases,
        "@pair = private constant [2 x i32] [i32 11, i32 22]\n",
    );
    let air = emit_air(&["-O2"], &function(0, &cases[1])).success();
    assert_contains(&air, "@switch.table.f0 = private addrspace(2) constant");
}

#[test]
fn frozen_poison_is_one_value() {
    let code = "%x = freeze i32 poison  %v = freeze $T <i32 poison, i32 5, i32 poison>
        %r = insertelement $T %v, i32 %x, i32 0";
    let text = emit_air(&[], &function(0, &("<3 x i32>", code.into()))).success();
    assert!(!text.contains("freeze"), "{text}");
    assert_eq!(HostAir::load(&text).function("f0")([7u128; 4])[3], 5 << 32);
}
