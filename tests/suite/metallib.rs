//! `--emit=metallib`: the container, and the bitcode in it as LLVM 14 reads it.

mod corpus;
mod read_back;
mod refusals;

use crate::support::{
    assert_contains,
    metallib::{Metallib, kernels},
    opt,
};
use read_back::{assert_reads_back, compare, disassemble, has_llvm_14};

const CONSTRUCTS: &str = include_str!("../inputs/metallib-constructs.ll");
const HISTOGRAM: &str = include_str!("../../examples/histogram.mlir");

#[track_caller]
fn library(flags: &[&str], source: &str) -> Vec<u8> {
    let all = [&["--convert-atomic-to-air", "--emit=metallib"], flags].concat();
    let run = opt(&all, source);
    run.success();
    run.stdout
}

#[test]
fn the_container_and_the_module_state_the_same_versions() {
    for (target, revision, macos, versions) in [
        ("3.0", 7, 13, [2, 5, 3, 0]),
        ("3.1", 7, 14, [2, 6, 3, 1]),
        ("3.2", 8, 15, [2, 7, 3, 2]),
        ("3.2,air=2.9", 9, 27, [2, 9, 3, 2]),
        ("4.0", 9, 26, [2, 8, 4, 0]),
        ("4.1", 9, 27, [2, 9, 4, 1]),
    ] {
        // This input states no versions of its own.
        let file = library(&[&format!("--target=metal-{target}")], CONSTRUCTS);
        let file = Metallib::parse(&file);
        assert_eq!((file.format, file.macos), ([2, revision], macos));
        assert!(file.kernels.iter().all(|it| it.versions == versions));
        if has_llvm_14() {
            let [_, air, major, minor] = versions;
            let text = disassemble(&file.kernels[0].bitcode);
            for part in [
                format!("triple = \"air64_v2{air}-apple-macosx{macos}.0.0\""),
                format!("!{{i32 2, i32 {air}, i32 0}}"),
                format!("!{{!\"Metal\", i32 {major}, i32 {minor}, i32 0}}"),
                "!\"air.max_device_buffers\", i32 31".into(),
                "air.compile.fast_math_disable".into(),
            ] {
                assert_contains(&text, &part);
            }
        }
    }
}

#[test]
fn a_newer_language_version_in_the_input_reaches_the_container() {
    let source = format!(
        "{CONSTRUCTS}!air.language_version = !{{!99}}\n!99 = !{{!\"Metal\", i32 4, i32 0, i32 0}}\n"
    );
    let file = library(&["--target=metal-3.2,air=2.8"], &source);
    assert_eq!(Metallib::parse(&file).kernels[0].versions, [2, 8, 4, 0]);
}

#[test]
fn the_same_input_gives_the_same_bytes_and_another_gives_another_uuid() {
    let first = library(&[], CONSTRUCTS);
    assert_eq!(first, library(&[], CONSTRUCTS));
    let other = library(&[], &CONSTRUCTS.replace("i32 1234", "i32 1235"));
    assert_ne!(Metallib::parse(&first).uuid, Metallib::parse(&other).uuid);
}

#[test]
fn ordinary_llvm_ir_reads_back() {
    for level in ["-O0", "-O2"].into_iter().filter(|_| has_llvm_14()) {
        let names = assert_reads_back(&[level], CONSTRUCTS);
        assert_eq!(
            names,
            ["constants", "control", "memory", "numbers", "two words"]
        );
    }
}

#[test]
fn a_module_holds_only_what_its_kernel_reaches() {
    let modules = kernels(&library(&["-O0"], CONSTRUCTS));
    for (symbol, users) in [
        ("@primes", &["constants"][..]),
        ("@twice", &["control", "numbers"]),
        ("@tile", &["constants", "memory"]),
        ("@control", &["control"]),
        ("@unused", &[]),
    ] {
        let holds = |(_, bitcode): &&(String, Vec<u8>)| disassemble(bitcode).contains(symbol);
        if has_llvm_14() {
            let holders = Vec::from_iter(modules.iter().filter(holds).map(|it| it.0.as_str()));
            assert_eq!(holders, users, "{symbol}");
        }
    }
}

#[test]
fn pointers_have_the_pointees_that_apple_expects() {
    if !has_llvm_14() {
        return;
    }
    let modules = kernels(&library(&["-O0"], CONSTRUCTS));
    let text = String::from_iter(modules.iter().map(|module| disassemble(&module.1)));
    for part in [
        "!{void (i8 addrspace(1)*, i32)* @memory,",
        "@air.atomic.global.add.f32(float addrspace(1)* nocapture, float,",
        "@air.atomic.local.cmpxchg.weak.i32(i32 addrspace(3)* nocapture, i32* nocapture, i32,",
        "@air.atomic.global.max.u.i64(i64 addrspace(1)* nocapture, i64,",
        "@air.load.device_coherent.v2f16.p1v2f16(<2 x half> addrspace(1)*)",
        "@air.sincos.f32(float, float*)",
        "@air.frexp.f32(float, i32*)",
        "@llvm.memcpy.p0i8.p2i8.i64(i8* ",
        "%Pair* byval(%Pair)",
        "convergent",
        ", null, float 1.000000e+00, !",
    ] {
        assert_contains(&text, part);
    }
    assert!(
        !text.contains(" i1*") && !text.contains(" i1 addrspace"),
        "{text}"
    );
}

#[test]
fn a_bool_variable_becomes_a_byte() {
    let source = CONSTRUCTS.replace(
        "@primes =",
        "@flags = addrspace(2) constant { i1, [2 x i1] } { i1 true, [2 x i1] [i1 false, i1 true] }\n@primes =",
    );
    let source = source.replace("@primes, i32 0, i32 %id", "@flags, i32 0, i32 %id");
    let bitcode = &kernels(&library(&["-O0"], &source))[0].1;
    if has_llvm_14() {
        assert_contains(&disassemble(bitcode), r#"{ i8 1, [2 x i8] c"\00\01" }"#);
    }
}

#[test]
fn reading_back_notices_a_difference() {
    if !has_llvm_14() {
        return;
    }
    let file = library(&["-O0"], CONSTRUCTS);
    let text = opt(
        &["--convert-atomic-to-air", "--emit=llvm", "-O0"],
        CONSTRUCTS,
    )
    .success();
    for (right, wrong) in [
        ("i32 1234", "i32 1235"),
        ("load volatile", "load"),
        ("add nuw", "add nsw"),
        ("fmul reassoc", "fmul arcp"),
        ("align 16", "align 8"),
        ("convergent", "cold"),
        ("air.read_write", "air.read"),
    ] {
        assert_contains(&text, right);
        assert!(
            compare(&file, &text.replace(right, wrong)).is_err(),
            "{right}"
        );
    }
}

#[test]
#[should_panic = "the hash is wrong"]
fn the_parser_notices_a_changed_module() {
    let mut file = library(&[], HISTOGRAM);
    let in_the_module = file.len() - 100;
    file[in_the_module] ^= 1;
    kernels(&file);
}
