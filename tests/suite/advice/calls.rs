//! Advice on how the tool is called, and on the code around an atomic.

use crate::support::{MULTIPLY, assert_contains, families, opt, update_with};
use regex::Regex;

fn global_update() -> String {
    update_with(MULTIPLY).replace("!llvm.ptr", "!llvm.ptr<1>")
}

fn said(flags: &str, source: &str) -> (bool, String) {
    let run = opt(&Vec::from_iter(flags.split_whitespace()), source);
    (run.status == Some(0), run.stderr)
}

#[test]
fn each_format_that_is_named_works_on_the_target() {
    let listed = Regex::new(r"--emit=((?:[a-z-]+(?:, | or )?)+)").unwrap();
    let source = "func.func @f() { return }";
    let kernel = "gpu.module @m { gpu.func @k() kernel { gpu.return } }";
    for family in families() {
        let own = format!("--convert-atomic-to-{}", family.name);
        let works = |flags: &str| [source, kernel].iter().any(|it| said(flags, it).0);
        let mut tried = Vec::new();
        for (kept, format) in [("-O2", ""), ("--audit", ""), ("", "obj"), ("", "msl")] {
            let emit = if format.is_empty() { "" } else { "--emit=" };
            let (_, error) = said(&format!("{own} {kept} {emit}{format}"), source);
            let Some(found) = listed.captures(error.lines().next().unwrap_or_default()) else {
                assert!(kept.is_empty() || error.contains("drop --audit"), "{error}");
                continue;
            };
            let formats = found[1]
                .split(", and")
                .next()
                .unwrap()
                .replace(" or ", ", ");
            for format in formats.split(", ") {
                let flags = format!("{own} {kept} --emit={format}");
                assert!(tried.contains(&flags) || works(&flags), "{flags}: {error}");
                tried.push(flags);
            }
        }
    }
}

#[test]
fn each_pass_and_option_that_is_named_ends_the_error() {
    let update = global_update();
    let in_slot = update_with(
        "%slot = memref.alloca() : memref<i32>
         memref.store %x, %slot[] : memref<i32>
         %y = memref.load %slot[] : memref<i32>
         atomic.yield %y : i32",
    );
    let llvm = "define void @f(ptr addrspace(1) %p) {
        atomicrmw add ptr addrspace(1) %p, i32 1 monotonic\nret void\n}";
    let (fold, legalize) = ("--convert-atomic-to-mem", "--legalize-mem");
    let (select, both) = (
        "--convert-mem-to-target --target=sm_90",
        "--convert-atomic-to-mem --legalize-mem",
    );
    // The source, the flags, the advice, and the flags that follow it, which go first.
    for (source, flags, advice, added) in [
        (
            &*update,
            "--legalize-mem --target=sm_90",
            "run --convert-atomic-to-mem first",
            fold,
        ),
        (
            &update,
            select,
            "run --convert-atomic-to-mem and --legalize-mem first",
            both,
        ),
        (
            &update,
            &format!("{fold} {select}"),
            "run --legalize-mem first",
            &format!("{fold} {legalize}"),
        ),
        (&update, both, "pass --target", "--target=gfx942"),
        (
            &update,
            "--emit=asm --target=sm_90",
            "add the --convert-atomic-to-",
            "--convert-atomic-to-nvptx",
        ),
        (
            llvm,
            "--emit=llvm --target=metal-4.1",
            "add --convert-atomic-to-air",
            "--convert-atomic-to-air",
        ),
        (
            &in_slot,
            "--convert-atomic-to-x86",
            "run mem2reg first",
            "--pass-pipeline=mem2reg",
        ),
    ] {
        let (works, error) = said(flags, source);
        assert!(!works, "{flags}");
        assert_contains(&error, advice);
        let (works, error) = said(&format!("{added} {flags}"), source);
        assert!(works, "{added} {flags}: {error}");
    }
}

#[test]
fn per_element_is_not_offered_to_a_body_that_mixes_elements() {
    let update = |body: &str| {
        format!(
            "func.func @f(%p: !llvm.ptr<1>) {{
               %old, %new = atomic.modify relaxed device %p : !llvm.ptr<1> -> vector<4xf32> {{
               ^bb0(%x: vector<4xf32>):
                 %y = {body}
                 atomic.yield %y : vector<4xf32>
               }}
               return
             }}"
        )
    };
    for (body, is_offered) in [
        ("arith.mulf %x, %x : vector<4xf32>", true),
        (
            "vector.shuffle %x, %x [1, 0, 3, 2] : vector<4xf32>, vector<4xf32>",
            false,
        ),
    ] {
        let (works, error) = said("--convert-atomic-to-amdgpu", &update(body));
        assert_eq!(
            (works, error.contains("use per_element")),
            (false, is_offered),
            "{error}"
        );
        let followed = update(body).replace("device", "device per_element");
        assert_eq!(said("--convert-atomic-to-amdgpu", &followed).0, is_offered);
    }
}

/// `--combine=on` would meet another obstacle, here in the row after the one that it passes.
#[test]
fn combining_is_offered_only_where_it_would_happen() {
    let kernel = |memories: usize| {
        let each =
            |text: &str| Vec::from_iter((0..memories).map(|n| text.replace('N', &n.to_string())));
        format!(
            "gpu.module @m {{ gpu.func @k({}, %v: i32) kernel {{ {} gpu.return }} }}",
            each("%pN: !llvm.ptr<1>").join(", "),
            each(
                "%oN = mem.rmw add relaxed device %v, %pN assume(reduction) : !llvm.ptr<1> -> i32\n"
            )
            .concat(),
        )
    };
    for (memories, helps) in [(2, true), (17, false)] {
        let flags = "--combine-updates --explain --target=gfx942";
        assert_eq!(
            said(flags, &kernel(memories)).1.contains("--combine=on"),
            helps
        );
        let forced = said(&format!("{flags} --combine=on"), &kernel(memories)).1;
        assert_eq!(forced.contains(" is combined "), helps, "{forced}");
    }
}

#[test]
fn llvm_ir_is_told_what_would_combine_it() {
    let source = "define ptx_kernel void @k(ptr addrspace(1) %p, float %v) {
        atomicrmw fadd ptr addrspace(1) %p, float %v monotonic\nret void\n}";
    let flags = "--convert-atomic-to-nvptx --explain --emit=llvm";
    let advice = "the promises `reduction` and `reassoc` would let its kernel combine it";
    assert_contains(&said(flags, source).1, advice);
    let followed = said(&format!("{flags} --assume=reduction,reassoc"), source);
    assert_contains(&followed.1, " is combined ");
}

#[test]
fn lowering_affine_lets_blocks_fold() {
    let source = "gpu.module @m { gpu.func @k(%m: memref<?xi32>, %keys: memref<?xi32>) kernel {
        %i = gpu.global_id x
        %v = affine.load %keys[symbol(%i)] : memref<?xi32>
        %o = mem.rmw add relaxed device %v, %m[%i] assume(reduction) : memref<?xi32> -> i32
        gpu.return } }";
    let flags = "--combine-updates --explain --target=sm_90";
    assert_contains(&said(flags, source).1, "run --lower-affine first");
    let followed = said(&format!("--lower-affine {flags}"), source);
    assert_contains(&followed.1, "one block does the work of");
}
