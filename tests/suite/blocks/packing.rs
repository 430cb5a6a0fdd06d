//! Which of a thread's updates are packed into a vector.

use super::combine;
use crate::support::{assert_contains, opt};

fn kernel(out: &str, element: &str, body: &str) -> String {
    let constants = (0..10).map(|n| format!("%c{n} = arith.constant {n} : index\n"));
    format!(
        "gpu.module @m {{
           gpu.func @k(%out: {out}, %i: index, %w: i32, %v: {element}, %on: i1) kernel {{
             {}
             {body}
             gpu.return
           }}
         }}",
        String::from_iter(constants)
    )
}

fn add(n: usize, address: &str, out: &str, element: &str) -> String {
    format!(
        "%o{n} = mem.rmw fadd relaxed device %v, {address} assume(reduction) : {out} -> {element}\n"
    )
}

/// Adds at `%i * stride` plus each offset. Each site works its index out anew.
fn flat(element: &str, stride: usize, offsets: &[usize]) -> String {
    let out = format!("memref<?x{element}>");
    let site = |(n, offset)| {
        format!(
            "%s{n} = arith.muli %i, %c{stride} : index\n%j{n} = arith.addi %s{n}, %c{offset} : index\n"
        ) + &add(n, &format!("%out[%j{n}]"), &out, element)
    };
    kernel(
        &out,
        element,
        &String::from_iter(offsets.iter().enumerate().map(site)),
    )
}

/// The length of each pack.
#[track_caller]
fn packs(flags: &[&str], source: &str) -> Vec<usize> {
    let said = combine(flags, source).1;
    let made = said.lines().filter(|line| line.contains("that are packed"));
    let lengths = made.filter_map(|line| line.split("is the first of ").nth(1));
    Vec::from_iter(lengths.map(|rest| rest[..1].parse().unwrap()))
}

#[track_caller]
fn on_sm_90(source: &str) -> Vec<usize> {
    packs(&["--target=sm_90"], source)
}

#[test]
fn packs_are_as_long_as_the_target_and_the_stride_allow() {
    let eight = [0, 1, 2, 3, 4, 5, 6, 7];
    assert_eq!(on_sm_90(&flat("f32", 4, &[3, 0, 2, 1])), [4]);
    assert_eq!(on_sm_90(&flat("f32", 8, &eight)), [4, 4]);
    assert_eq!(on_sm_90(&flat("f32", 6, &eight[..6])), [2, 2, 2]);
    assert_eq!(on_sm_90(&flat("f32", 8, &[1, 2, 3, 4])), [2]);
    assert_eq!(on_sm_90(&flat("f16", 8, &eight)), [8]);
    assert_eq!(on_sm_90(&flat("bf16", 4, &eight[..4])), [4]);
    for (element, stride, offsets) in [("f32", 3, [0, 1]), ("f32", 4, [0, 2]), ("f64", 2, [0, 1])] {
        assert_eq!(on_sm_90(&flat(element, stride, &offsets)), [0; 0]);
    }
    let halves = flat("f16", 4, &eight[..4]);
    for target in ["--target=sm_80", "--target=gfx942"] {
        let assume = "--assume=coarse_grained";
        assert_eq!(packs(&[target, assume], &halves), [0; 0]);
        assert_eq!(packs(&[target, assume, "--combine=on"], &halves), [2, 2]);
    }
    assert_eq!(
        packs(&["--target=metal-4.1", "--combine=on"], &halves),
        [0; 0]
    );
}

#[test]
fn rows_pointers_and_narrow_indices_are_packed() {
    let row = |out| {
        let sites = (0..4).map(|n| add(n, &format!("%out[%i, %c{n}]"), out, "f32"));
        on_sm_90(&kernel(out, "f32", &String::from_iter(sites)))
    };
    assert_eq!(row("memref<?x4xf32>"), [4]);
    assert_eq!(row("memref<?x?xf32>"), [4]);
    assert_eq!(row("memref<?x4xf32, strided<[8, 2]>>"), [0; 0]);

    let pointer = "!llvm.ptr<1>";
    let site = |n| {
        format!(
            "%p{n} = llvm.getelementptr %row[{}] : ({pointer}) -> {pointer}, i8\n",
            4 * n
        ) + &add(n, &format!("%p{n}"), pointer, "f32")
    };
    let start = format!(
        "%row = llvm.getelementptr %out[%w] : ({pointer}, i32) -> {pointer}, !llvm.array<4 x f32>\n"
    );
    let body = start + &String::from_iter((0..4).map(site));
    assert_eq!(on_sm_90(&kernel(pointer, "f32", &body)), [4]);

    // Without `nsw`, the next index may wrap round to a far address.
    let narrow = |flags| {
        let body = format!(
            "%one = arith.constant 1 : i32\n%next = arith.addi %w, %one {flags} : i32
             %j0 = arith.index_cast %w : i32 to index\n%j1 = arith.index_cast %next : i32 to index\n"
        );
        let sites = (0..2).map(|n| add(n, &format!("%out[%j{n}]"), "memref<?xf32>", "f32"));
        on_sm_90(&kernel(
            "memref<?xf32>",
            "f32",
            &(body + &String::from_iter(sites)),
        ))
    };
    assert_eq!(narrow("overflow<nsw>"), [2]);
    assert_eq!(narrow(""), [0; 0]);
}

#[test]
fn each_broken_condition_keeps_adds_apart() {
    let pair = flat("f32", 2, &[0, 1]);
    let between = |ops: &str| pair.replace("%s1 =", &format!("{ops}\n%s1 ="));
    let may_overlap = between(&add(2, "%out[%i]", "memref<?xf32>", "f32"));
    for source in [
        pair.replace("assume(reduction)", ""),
        pair.replace("%out[%j1]", "%out[%j1] if %on"),
        pair.replace("device %v, %out[%j1]", "system %v, %out[%j1]"),
        between("%x = memref.load %out[%i] : memref<?xf32>"),
        between("mem.fence release device"),
        between("scf.if %on {\nnvvm.exit\n}"),
        may_overlap.clone(),
    ] {
        assert_eq!(on_sm_90(&source), [0; 0], "{source}");
    }
    assert_eq!(
        packs(&["--target=sm_90", "--assume=reassoc"], &may_overlap),
        [2]
    );
    assert_eq!(packs(&["--target=sm_90", "--combine=off"], &pair), [0; 0]);
}

#[test]
fn a_pack_is_one_instruction_behind_a_test_of_its_alignment() {
    let source = flat("f32", 4, &[0, 1, 2, 3]);
    let adds = |source: &str| {
        let ptx = opt(
            &["--convert-atomic-to-nvptx", "--target=sm_90", "--emit=asm"],
            source,
        )
        .success();
        assert_contains(&ptx, ".v4.f32");
        ptx.lines().filter(|line| line.contains(".add.")).count()
    };
    assert_eq!(adds(&source), 5);
    let shown = source.replacen("assume(reduction)", "assume(reduction) {alignment = 16}", 1);
    assert_eq!(adds(&shown), 1);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn aligned_and_misaligned_rows_add_up() {
    use crate::support::host_gpu::{Buffer, HostGpu};

    let site = |n| {
        format!(
            "%c{n} = arith.constant {n} : index\n%v{n} = arith.constant {}.0 : f32
             %o{n} = mem.rmw fadd relaxed device %v{n}, %out[%row, %c{n}] : memref<?x?xf32> -> f32\n",
            n + 1
        )
    };
    let source = format!(
        "gpu.module @m {{ gpu.func @k(%out: memref<?x?xf32>) kernel {{
           %row = gpu.thread_id y\n{}\ngpu.return
         }} }}",
        String::from_iter((0..4).map(site))
    );
    assert_eq!(
        packs(&["--target=sm_90", "--assume=reduction"], &source),
        [4]
    );
    for promises in ["reduction", "reduction,reassoc"] {
        // Of rows of five, only every fourth is aligned.
        let out = Buffer::new(&[-0.0f32; 40]).shaped(&[8, 5]);
        let program = HostGpu::new("sm_90")
            .option("assume", promises)
            .compile(&source);
        program.kernel("k").block([3, 8, 1]).run(&[&out]);
        let expected = [3.0f32, 6.0, 9.0, 12.0, -0.0].map(f32::to_bits).repeat(8);
        assert_eq!(out.to_vec::<u32>(), expected);
    }
}
