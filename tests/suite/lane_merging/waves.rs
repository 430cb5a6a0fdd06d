//! Merging on AMD's waves and Metal's simdgroups: where it happens, and that it is right.

use super::{ADD, SLOTS_PER_THREAD, Shape, Update, Work, check, kernel, module, updates};
use crate::support::{
    assert_contains,
    host_gpu::{HostGpu, Program},
    opt,
};

const ON: &str = "--merge-lanes=on";
const PRODUCT: Update = Update { op: "muli", ..ADD };

fn numbered(updates: &[Update], shape: Shape) -> String {
    let kernels = updates.iter().enumerate();
    module(kernels.map(|(number, update)| kernel(&format!("k{number}"), update, shape)))
}

fn convert(target: &str, flags: &[&str], source: &str) -> crate::support::Run {
    let pass = match target.starts_with("gfx") {
        true => "--convert-atomic-to-amdgpu",
        false => "--convert-atomic-to-air",
    };
    opt(&[&[pass, "--target", target], flags].concat(), source)
}

/// A kind that merges before a loop, one before an instruction, and bodies that pass along.
fn samples(types: &[&'static str]) -> Vec<Update> {
    let mut all = updates(types, &["subi", "subtract_from"]);
    all.extend(updates(&["f16"], &["addf"]));
    all.extend(updates(&["f32"], &["maximumf"]));
    all.retain(|update| update.is_used || update.ty == "f32");
    all
}

/// In a whole subgroup and a partial one, which must make fewer updates than they have threads.
fn check_all(program: &Program, updates: &[Update], lanes: usize) -> Result<(), String> {
    let work = Work::in_runs(lanes + 3, lanes * 3 / 4);
    for (number, update) in updates.iter().enumerate() {
        let launch = (program.kernel(&format!("k{number}"))).block([lanes + 3, 1, 1]);
        let case = format!("{} on {}, {lanes} lanes", update.op, update.ty);
        let counts = check(&launch, update, &work).map_err(|why| format!("{case}: {why}"))?;
        let made = counts.global.rmws + counts.global.compare_exchanges;
        assert!((1..lanes).contains(&made), "{case}: {counts:?}");
    }
    Ok(())
}

#[test]
fn simdgroups_merge_rightly() {
    let updates = samples(&["i8", "i32"]);
    let gpu = HostGpu::new("metal-4.1").option("merge-lanes", "on");
    let program = gpu.compile(&numbered(&updates, Shape::Straight));
    check_all(&program, &updates, 32).unwrap();
}

/// The runtime gives LLVM IR no hidden arguments, and a memref is one pointer there.
fn final_ir(target: &str, updates: &[Update]) -> String {
    let source = (numbered(updates, Shape::Straight).replace("global_id", "thread_id"))
        .replace("<?x", "<1024x");
    convert(target, &[ON, "--emit=llvm"], &source).success()
}

#[test]
fn the_final_intrinsics_of_each_width_merge_rightly() {
    let updates = samples(&["i8", "i64"]);
    for (target, lanes) in [
        ("gfx90a", 64),
        ("gfx1200", 32),
        ("gfx1100:wavefrontsize64+", 64),
    ] {
        let program = Program::of_llvm_ir(&final_ir(target, &updates), lanes);
        check_all(&program, &updates, lanes).unwrap_or_else(|why| panic!("{target}: {why}"));
    }
}

#[test]
fn a_wrong_shuffle_is_caught() {
    let wrong = regex::Regex::new(r"(?m)(and i32 %[\w.]+), 63$").unwrap();
    let right = final_ir("gfx942", &[PRODUCT]);
    let program = Program::of_llvm_ir(&wrong.replace_all(&right, "$1, 31"), 64);
    let error = check_all(&program, &[PRODUCT], 64).unwrap_err();
    assert_contains(&error, "no serial order");
}

#[test]
fn code_for_one_width_does_not_merge_on_the_other() {
    for (target, lanes) in [("gfx1100", 64), ("gfx1100:wavefrontsize64+", 32)] {
        let launch = Program::of_llvm_ir(&final_ir(target, &[ADD]), lanes).kernel("k0");
        let counts = check(&launch, &ADD, &Work::in_runs(lanes, 20)).unwrap();
        assert_eq!(counts.global.rmws, lanes, "{target}");
    }
}

/// 256 threads update 2 cells, in sorted order.
#[test]
fn auto_cuts_the_compare_exchanges_of_loops_tenfold() {
    let narrow = [("i8", "addi"), ("f16", "addf")].map(|(ty, op)| Update { ty, op, ..ADD });
    let updates = Vec::from_iter(narrow.into_iter().chain([PRODUCT]));
    let source = numbered(&updates, Shape::Straight);
    // The cells are in different words, so that only the waves of one cell can make each other retry.
    let work = Work {
        counts: vec![1; 256],
        places: Vec::from_iter((0..256 * SLOTS_PER_THREAD).map(|slot| slot / 384 * 4)),
    };
    for (target, lanes) in [("gfx942", 64), ("gfx1200", 32)] {
        let [merged, plain] = ["auto", "off"].map(|mode| {
            let gpu = HostGpu::new(target).lanes(lanes);
            gpu.option("merge-lanes", mode).compile(&source)
        });
        for (number, update) in updates.iter().enumerate() {
            let [merged, plain] = [&merged, &plain].map(|program| {
                let launch = program.kernel(&format!("k{number}")).block([256, 1, 1]);
                let counts = check(&launch, update, &work).unwrap();
                counts.global.compare_exchanges
            });
            println!("{target}, {} {}: {plain} to {merged}", update.ty, update.op);
            assert!(merged >= 256 / lanes && 10 * merged <= plain);
        }
    }
}

#[test]
fn each_family_and_width_assembles_and_passes_the_audit() {
    let source = numbered(&[ADD, PRODUCT], Shape::Loop);
    let targets = [
        "gfx908",
        "gfx942",
        "gfx1030",
        "gfx1100",
        "gfx1100:wavefrontsize64+",
        "gfx1200:wavefrontsize64+",
        "gfx1250",
    ];
    for target in targets {
        let assembly = convert(target, &[ON, "--audit", "--emit=asm"], &source).success();
        assert_contains(&assembly, "ds_bpermute_b32");
        let swaps_halves = target == "gfx1100:wavefrontsize64+";
        assert_eq!(assembly.contains("v_permlane64"), swaps_halves, "{target}");
    }
    let object = convert("gfx942", &[ON, "--audit", "--emit=obj"], &source);
    assert!(object.stdout.starts_with(b"\x7fELF"), "{}", object.stderr);
}

#[test]
fn only_loops_on_amd_merge_unasked() {
    let cases = [
        ("gfx942", PRODUCT, "serial by rule"),
        ("gfx942", Update { ty: "i8", ..ADD }, "merge by rule"),
        ("gfx942", ADD, "--merge-lanes=on"),
        ("metal-4.1", ADD, "--merge-lanes=on"),
        ("metal-4.1", PRODUCT, "--merge-lanes=on"),
    ];
    for (target, update, remark) in cases {
        let run = convert(
            target,
            &["--explain"],
            &numbered(&[update], Shape::Straight),
        );
        assert_contains(&run.stderr, remark);
        assert_eq!(run.success().contains("ballot"), remark.ends_with("rule"));
    }
}

#[test]
fn flat_pointers_buffers_and_split_waves_never_merge() {
    let cases = [
        ("gfx942", 0, "one address in generic memory"),
        ("gfx942", 7, "one address in buffer memory"),
        ("gfx1030:wavefrontsize64+", 1, "loop by rule"),
    ];
    for (target, space, remark) in cases {
        let source = format!(
            "gpu.module @m {{ gpu.func @k(%table: !llvm.ptr<1>, %v: i32) kernel {{
               %p = llvm.load %table : !llvm.ptr<1> -> !llvm.ptr<{space}>
               %old = mem.rmw nand relaxed device %v, %p : !llvm.ptr<{space}> -> i32
               gpu.return
             }} }}"
        );
        let run = convert(target, &[ON, "--explain"], &source);
        assert_contains(&run.stderr, remark);
        assert!(!run.success().contains("ballot"), "{target}, {space}");
    }
}

#[test]
fn air_of_a_front_end_merges_with_convergent_calls() {
    let source = r#"target triple = "air64-apple-macosx15.0.0"
        define void @k(ptr addrspace(1) %p, i32 %v) {
          %old = atomicrmw nand ptr addrspace(1) %p, i32 %v monotonic
          ret void
        }
        !air.kernel = !{!0}
        !0 = !{ptr @k, !{}, !{!{i32 0}, !{i32 1}}}"#;
    let text = convert("metal-3.2", &[ON, "--emit=llvm"], source).success();
    let named = |line: &&str| line.contains("@air.simd") || line.starts_with("define");
    let lines = Vec::from_iter(text.lines().filter(named));
    assert!(lines.len() > 4, "{text}");
    for line in lines {
        let group = line.split('#').nth(1).unwrap().split([' ', ',']).next();
        let start = format!("attributes #{} ", group.unwrap());
        let attributes = text.lines().find(|line| line.starts_with(&start));
        assert_contains(attributes.unwrap(), "convergent");
    }
    let library = convert("metal-3.2", &[ON, "--emit=metallib"], source);
    assert!(library.stdout.starts_with(b"MTLB"), "{}", library.stderr);
}
