//! The atomics, fences and barriers that MSL runs are those of the AIR for the same kernel.

use super::{
    emit,
    program::{Launch, Program},
};
use regex::Regex;

const DEVICE: &str = "memref<4xi32>";
const THREADGROUP: &str = "memref<4xi32, #gpu.address_space<workgroup>>";
const SCOPES: [&str; 5] = ["thread", "subgroup", "workgroup", "device", "system"];
const ORDERINGS: [&str; 5] = ["relaxed", "acquire", "release", "acq_rel", "seq_cst"];
const KINDS: [&str; 10] = [
    "xchg", "add", "sub", "and", "or", "xor", "min", "max", "umin", "umax",
];

/// Every ordering at every scope, with no branch or loop, so the text's order is the run's.
fn kernel() -> String {
    let (mut statements, mut kinds) = (Vec::new(), KINDS.into_iter().cycle());
    for scope in SCOPES {
        for ordering in ORDERINGS {
            let how = format!("{ordering} {scope}");
            for (memory, ty) in [("%p", DEVICE), ("%tile", THREADGROUP)] {
                let place = format!("{memory}[%i] : {ty} -> i32");
                if !matches!(ordering, "release" | "acq_rel") {
                    statements.push(format!("mem.load {how} {place}"));
                    let orderings = format!("seq_cst {ordering} {scope}");
                    statements.push(format!("mem.cmpxchg {orderings} %v, %v, {place}"));
                }
                if !matches!(ordering, "acquire" | "acq_rel") {
                    statements.push(format!("mem.store {how} %v, {place}"));
                }
                let kind = kinds.next().unwrap();
                statements.push(format!("mem.rmw {kind} {how} %v, {place}"));
                let orderings = format!("{ordering} relaxed {scope}");
                statements.push(format!("mem.cmpxchg weak {orderings} %v, %v, {place}"));
            }
            statements.push(format!("mem.rmw fadd {how} %x, %f[] : memref<f32> -> f32"));
            statements.push(format!("mem.rmw umax {how} %w, %l[] : memref<i64> -> i64"));
            if ordering != "relaxed" {
                statements.push(format!("mem.fence {how}"));
            }
        }
        statements.push("gpu.barrier".into());
        kinds.next();
    }
    format!(
        "gpu.module @kernels {{
           gpu.func @orderings(%p: {DEVICE}, %f: memref<f32>, %l: memref<i64>)
               workgroup(%tile: {THREADGROUP}) kernel {{
             %i = gpu.thread_id x
             %v = arith.constant 7 : i32
             %w = arith.constant 7 : i64
             %x = arith.constant 7.0 : f32
             {}
             gpu.return
           }}
         }}",
        statements.join("\n")
    )
}

/// The calls of an AIR module, as the runner would log them.
fn air_trace(module: &str, has_flags: bool) -> Vec<String> {
    let call = Regex::new(r"call [^@\n]*@air\.(?:atomic|wg)\.([a-z0-9.]+)\((.*)\)").unwrap();
    let line = |found: regex::Captures| {
        let operands = found[2]
            .split(", ")
            .map(|it| it.rsplit(' ').next().unwrap());
        let mut operands = Vec::from_iter(operands);
        let mut last = || operands.pop().unwrap();
        let name = match Vec::from_iter(found[1].split('.'))[..] {
            ["barrier"] => {
                let scope = last();
                return format!("barrier flags={} scope={scope}", operands[0]);
            }
            ["fence"] => {
                let [scope, order, flags] = [last(), last(), last()];
                return format!("fence flags={flags} order={order} scope={scope}");
            }
            [space, kind @ ("min" | "max"), sign, _] => format!("{space}.{kind}.{sign}"),
            [space, kind, ..] => format!("{space}.{kind}"),
            _ => panic!("{}", &found[0]),
        };
        let volatile = u8::from(last() == "true");
        let flags = if has_flags { last() } else { "0" };
        let scope = last();
        let failure = if name.ends_with("cmpxchg") {
            last()
        } else {
            "0"
        };
        let order = last();
        format!(
            "{name} order={order} failure={failure} scope={scope} flags={flags} volatile={volatile}"
        )
    };
    call.captures_iter(module).map(line).collect()
}

/// An atomic of MSL's plain types has the widest scope of its memory, which AIR's may be within.
fn widened(line: &str) -> String {
    let widest = match line.split('.').next() {
        Some("global") => "scope=2",
        Some("local") => "scope=1",
        _ => return line.into(),
    };
    let words = line.split(' ');
    Vec::from_iter(words.map(|it| if it.starts_with("scope=") { widest } else { it })).join(" ")
}

fn first_difference(target: &str, msl: &str, air: &[String]) -> Option<String> {
    let launch = Launch::of(0, 1, vec![vec![0; 16]; 3]);
    let trace = Program::new(target, &[msl]).unwrap().trace(&launch);
    let mut ran = trace.lines();
    for (index, expected) in air.iter().enumerate() {
        let found = ran.next().unwrap_or("nothing");
        if found != expected && found != widened(expected) {
            return Some(format!("call {index} is `{found}`, not `{expected}`"));
        }
    }
    ran.next().map(|extra| format!("`{extra}` is not in AIR"))
}

#[test]
fn msl_has_the_orderings_of_air() {
    for target in ["metal-3.2", "metal-4.0", "metal-4.1"] {
        let [msl, air] = ["msl", "llvm"].map(|format| emit(&kernel(), target, format));
        let air = air_trace(&air, target == "metal-4.1");
        assert!(air.len() > 250, "{target} has {} calls", air.len());
        assert_eq!(first_difference(target, &msl, &air), None, "{target}");
        if target == "metal-4.1" {
            let weaker = msl.replacen("memory_order_acq_rel", "memory_order_release", 1);
            assert!(first_difference(target, &weaker, &air).is_some());
        }
    }
}
