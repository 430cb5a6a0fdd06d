//! Forms that front ends write and upstream mishandles, and the advice for those that cannot work.

use super::{compile, placing::kernel};
use crate::support::{
    assert_contains,
    host_gpu::{Buffer, Program},
};

fn on_host(body: &str) -> Program {
    let source = kernel(&format!("{body}\ngpu.barrier"));
    Program::of_nvptx_ir(&compile("nvptx", &["--emit=llvm"], &source).success())
}

fn first_result(program: &Program, n: i64) -> i32 {
    let out = Buffer::new(&[0i32; 64]);
    program.kernel("k").run(&[&out, &n]);
    out.to_vec::<i32>()[0]
}

#[test]
fn a_switch_compares_the_whole_index() {
    let cases = [0, 2, -1, 1 << 31, 1 << 32, (1 << 32) + 2, i64::MIN + 7];
    let arms = String::from_iter(cases.iter().zip(1..).map(|(case, number)| {
        format!("case {case} {{ %c = arith.constant {number} : i32 scf.yield %c : i32 }}\n")
    }));
    let program = on_host(&format!(
        "%r = scf.index_switch %n -> i32 {arms}
         default {{ %c = arith.constant -1 : i32 scf.yield %c : i32 }}
         memref.store %r, %out[%c0] : memref<64xi32>"
    ));
    let others = (1..9).chain([1 << 33, (1 << 32) - 1, -1 << 31, (1 << 40) + 2]);
    for n in cases.into_iter().chain(others) {
        let arm = cases.iter().position(|&case| case == n);
        let expected = arm.map_or(-1, |arm| arm as i32 + 1);
        assert_eq!(first_result(&program, n), expected, "{n}");
    }
}

#[test]
fn a_vector_finds_each_narrow_element_where_a_scalar_access_puts_it() {
    for (ty, values) in [("i1", [0, 1, 1, 0, 1]), ("i4", [3, 15, 8, 1, 6])] {
        let source = "gpu.module @m { gpu.func @k(%in: memref<5x$T>, %copy: memref<10x$T>,
    %out: memref<8xi32>, %n: index) kernel {
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c4 = arith.constant 4 : index
%padding = arith.constant 0 : $T
%whole = vector.load %in[%c1] : memref<5x$T>, vector<4x$T>
%tail = vector.transfer_read %in[%n], %padding : memref<5x$T>, vector<4x$T>
vector.transfer_write %whole, %copy[%c0] {in_bounds = [true]} : vector<4x$T>, memref<10x$T>
%mask = vector.create_mask %n : vector<4xi1>
vector.maskedstore %copy[%c4], %mask, %whole : memref<10x$T>, vector<4xi1>, vector<4x$T>
%both = vector.shuffle %whole, %tail [0, 1, 2, 3, 4, 5, 6, 7] : vector<4x$T>, vector<4x$T>
%wide = arith.extui %both : vector<8x$T> to vector<8xi32>
vector.store %wide, %out[%c0] : memref<8xi32>, vector<8xi32>
gpu.barrier
gpu.return } }"
            .replace("$T", ty);
        let program = Program::of_nvptx_ir(&compile("nvptx", &["--emit=llvm"], &source).success());
        let [input, copy] = [Buffer::new::<u8>(&values), Buffer::new(&[0u8; 10])];
        let out = Buffer::new(&[0i32; 8]);
        program.kernel("k").run(&[&input, &copy, &out, &2i64]);
        let [_, a, b, c, d] = values;
        assert_eq!(out.to_vec::<i32>(), [a, b, c, d, b, c, d, 0].map(i32::from));
        assert_eq!(copy.to_vec::<u8>(), [a, b, c, d, a, b, 0, 0, 0, 0]);
        for format in ["--emit=metallib", "--emit=msl"] {
            compile("air", &[format], &source).success();
        }
    }
}

#[test]
fn metal_takes_a_narrowed_double_and_unsigned_elements() {
    let body = "%wide = arith.constant 1.0e-5 : f64
%epsilon = arith.truncf %wide : f64 to f32
%bits = arith.bitcast %epsilon : f32 to i32
memref.store %bits, %out[%c0] : memref<64xi32>";
    assert_eq!(first_result(&on_host(body), 0), 1e-5f32.to_bits() as i32);
    let source = kernel(&format!(
        "{body}
%pixel = memref.load %image[%n] : memref<?xui8>
memref.store %pixel, %image[%c0] : memref<?xui8>"
    ));
    let source = source.replace("%n: index", "%n: index, %image: memref<?xui8>");
    for format in ["--emit=metallib", "--emit=msl"] {
        compile("air", &[format], &source).success();
    }
}

#[test]
fn workgroup_memory_from_the_first_block_may_be_chosen_by_a_branch() {
    let body = "%a = memref.alloc() : memref<4xi32, 3>
%b = memref.alloc() : memref<4xi32, 3>
%two = arith.addi %one, %one : i32
memref.store %one, %a[%c0] : memref<4xi32, 3>
memref.store %two, %b[%c0] : memref<4xi32, 3>
%is_odd = arith.index_cast %n : index to i1
%m = scf.if %is_odd -> memref<4xi32, 3> { scf.yield %b : memref<4xi32, 3> }
     else { scf.yield %a : memref<4xi32, 3> }
%v = memref.load %m[%c0] : memref<4xi32, 3>
memref.store %v, %out[%c0] : memref<64xi32>
memref.dealloc %m : memref<4xi32, 3>";
    let program = on_host(body);
    assert_eq!([0, 1].map(|n| first_result(&program, n)), [1, 2]);
}

#[test]
fn workgroup_memory_that_outlives_its_turn_is_refused() {
    let in_loop = kernel(
        "%first = memref.alloc() : memref<4xi32, 3>
cf.br ^again(%first : memref<4xi32, 3>)
^again(%previous: memref<4xi32, 3>):
%next = memref.alloc() : memref<4xi32, 3>
%goes_on = arith.index_cast %n : index to i1
cf.cond_br %goes_on, ^again(%next : memref<4xi32, 3>), ^end
^end:",
    );
    let returned = "func.func @f() -> memref<4xi32, 3> {
%a = memref.alloc() : memref<4xi32, 3>
%m = scf.execute_region -> memref<4xi32, 3> { scf.yield %a : memref<4xi32, 3> }
return %m : memref<4xi32, 3> }";
    for (source, line) in [(&in_loop[..], ":7:"), (returned, ":2:")] {
        let error = compile("nvptx", &["--emit=llvm"], source).failure(1);
        assert_contains(&error, "before its loops");
        assert_contains(&error, line);
    }
}

#[test]
fn amdgpu_says_what_is_missing_and_takes_the_stack_in_place_of_the_heap() {
    let object = |source: &str| compile("amdgpu", &["--emit=obj", "--audit"], source);
    let scratch = kernel(
        "memref.alloca_scope { %m = memref.alloc(%n) : memref<?xi32>
memref.store %one, %m[%c0] : memref<?xi32>
%v = memref.load %m[%n] : memref<?xi32>
memref.store %v, %out[%c0] : memref<64xi32> }",
    );
    let error = object(&scratch).failure(1);
    assert_contains(&error, ":4:28: error: ");
    assert_contains(&error, "no heap: use memref.alloca");
    let on_stack = object(&scratch.replace("alloc(", "alloca("));
    assert_eq!(on_stack.status, Some(0), "{}", on_stack.stderr);

    let call = "func.func private @mine()\nfunc.func @f() {\ncall @mine() : () -> ()\nreturn }";
    let error = object(call).failure(1);
    assert_contains(&error, ":3:1: error: ");
    assert_contains(&error, "`mine` is only declared");

    let too_large = kernel(
        "%m = memref.alloc() : memref<40000xi32, 3>
%old = memref.atomic_rmw addi %one, %m[%n] : (i32, memref<40000xi32, 3>) -> i32",
    );
    let error = object(&too_large).failure(1);
    assert_contains(
        &error,
        ":5:8: error: LLVM cannot compile this module: local",
    );
}

#[test]
fn an_op_that_is_left_gets_a_way_out() {
    let source = "func.func @f(%t: tensor<4xf32>, %x: tf32, %m: memref<4xf32>) {
%b = arith.extf %x : tf32 to f32
affine.store %b, %m[0] : memref<4xf32>
linalg.softmax dimension(0) ins(%m : memref<4xf32>) outs(%m : memref<4xf32>)
return }";
    let error = compile("nvptx", &["--emit=llvm"], source).failure(1);
    for advice in ["bufferize", "f32 in place of tf32", "linalg.generic"] {
        assert_contains(&error, advice);
    }
}
