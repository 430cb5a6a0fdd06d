//! What the MSL printer must get right beyond the shared Metal cases, and what it refuses.

mod arithmetic;
mod structure;

use crate::support::{Run, opt};

fn print(flags: &[&str], source: &str) -> Run {
    opt(&[&["--convert-atomic-to-air"], flags].concat(), source)
}

/// A module whose kernel has these ops. It may use `%out`, `%in` and `%t`.
fn module(symbols: &str, body: &str) -> String {
    format!(
        "gpu.module @kernels {{
           {symbols}
           gpu.func @k(%out: memref<64xi32>, %in: memref<?xi32>) kernel {{
             %t = gpu.thread_id x
             {body}
             gpu.return
           }}
         }}"
    )
}

/// Asserts that the error stands at the line that is marked `// here`.
#[track_caller]
fn assert_refused(format: &str, source: &str, reason: &str) {
    let error = print(&[&format!("--emit={format}")], source).failure(1);
    let line = source.lines().position(|line| line.contains("// here"));
    let place = format!("<stdin>:{}:", line.unwrap() + 1);
    assert!(
        error.starts_with(&place) && error.contains(reason),
        "{error}"
    );
}

#[test]
fn what_msl_lacks_is_refused_where_it_stands() {
    let recursive = "func.func @again() {
        func.call @again() : () -> () // here
        return
    }";
    for (symbols, body, reason) in [
        (recursive, "func.call @again() : () -> ()", "no recursion"),
        (
            "",
            "%m = memref.alloca(%t) : memref<?xi32> // here",
            "dynamic size",
        ),
        ("", "%x = arith.constant 1.0 : f64 // here", "no f64"),
        (
            "",
            "%mask = vector.create_mask %t : vector<2xi1>
             %v = vector.load %in[%t] : memref<?xi32>, vector<2xi32>
             vector.maskedstore %out[%t], %mask, %v {alignment = 2} // here
                 : memref<64xi32>, vector<2xi1>, vector<2xi32>",
            "aligned to its size",
        ),
        (
            "",
            "%p = arith.constant true
             %m = scf.if %p -> memref<i32> {
               %a = memref.alloca() : memref<i32> // here
               scf.yield %a : memref<i32>
             } else {
               %b = memref.alloca() : memref<i32>
               scf.yield %b : memref<i32>
             }",
            "would end with its block",
        ),
        (
            "",
            "%n = llvm.call_intrinsic \"llvm.readcyclecounter\"() : () -> i64 // here",
            "no form in MSL source",
        ),
        (
            "memref.global constant @c : memref<2xi32> = dense<[1, 2]>",
            "%c = memref.get_global @c : memref<2xi32>
             %v = memref.load %in[%t] : memref<?xi32>
             memref.store %v, %c[%t] : memref<2xi32> // here",
            "writes to constant memory",
        ),
    ] {
        assert_refused("msl", &module(symbols, body), reason);
    }
}

#[test]
fn what_mlx_lacks_is_refused_where_it_stands() {
    let copy = "%v = memref.load %in[%t] : memref<?xi32>
                memref.store %v, %out[%t] : memref<64xi32>";
    let other = "gpu.func @other() kernel { gpu.return }";
    let marked = |source: String| source.replace("?xi32>) kernel {", "?xi32>) kernel { // here");
    let atomic = "%v = mem.load acquire device %in[%t] : memref<?xi32> -> i32 // here
                  memref.store %v, %out[%t] : memref<64xi32>";
    let dynamic = "%m = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>";
    for (source, reason) in [
        (marked(module(other, copy)), "`other` is a kernel too"),
        (marked(module("", "")), "MLX needs an output"),
        (module("", atomic), "static size of 8 or more"),
        (
            marked(module("", &format!("{dynamic}\n{copy}"))),
            "no dynamic threadgroup memory",
        ),
        ("module { // here\n}".into(), "there is no kernel"),
    ] {
        assert_refused("msl-body", &source, reason);
    }
}

#[test]
fn only_code_that_depends_on_another_data_layout_is_refused() {
    let source = |field: &str| {
        format!(
            "module attributes {{llvm.data_layout = \"e-i64:32\"}} {{
               llvm.func @second(%p: !llvm.ptr<1>) -> !llvm.ptr<1> {{
                 %q = llvm.getelementptr %p[0, 1] // here
                     : (!llvm.ptr<1>) -> !llvm.ptr<1>, !llvm.struct<(i8, {field})>
                 llvm.return %q : !llvm.ptr<1>
               }}
             }}"
        )
    };
    assert_refused("msl", &source("i64"), "data layout");
    let printed = print(&["--emit=msl"], &source("i32")).success();
    assert_eq!(printed.matches("return &arg0[4];").count(), 1, "{printed}");
}

#[test]
fn an_argument_that_may_be_written_is_an_output_of_mlx() {
    let source = "gpu.module @kernels {
      func.func @put(%from: memref<8xi32>, %to: memref<8xi32>) {
        memref.copy %from, %to : memref<8xi32> to memref<8xi32>
        return
      }
      gpu.func @k(%a: memref<8xi32>, %b: memref<8xi32>, %c: memref<8xi32>, %p: i1,
                  %d: memref<?xi32>) kernel {
        %from, %to = scf.if %p -> (memref<8xi32>, memref<8xi32>) {
          scf.yield %a, %b : memref<8xi32>, memref<8xi32>
        } else {
          scf.yield %a, %c : memref<8xi32>, memref<8xi32>
        }
        func.call @put(%from, %to) : (memref<8xi32>, memref<8xi32>) -> ()
        %zero = arith.constant 0 : index
        %size = memref.dim %d, %zero : memref<?xi32>
        %n = arith.index_cast %size : index to i32
        %old = mem.rmw add relaxed device %n, %d[%zero] : memref<?xi32> -> i32
        gpu.return
      }
    }";
    let body = print(&["--emit=msl-body"], source).success();
    let names = "// input_names: [\"arg0\", \"arg3\", \"arg4_sizes\"]\n\
                 // output_names: [\"arg1\", \"arg2\", \"arg4\"]\n";
    assert!(body.contains(names), "{body}");
}

#[test]
fn what_needs_llvm_is_refused() {
    let source = module("", "");
    for format in ["--emit=msl", "--emit=msl-body"] {
        assert!(
            print(&[format, "-O2"], &source)
                .failure(2)
                .contains("-O is LLVM's level")
        );
        assert!(
            print(&[format, "--audit"], &source)
                .failure(2)
                .contains("final code")
        );
        let llvm_ir = "define void @f() {\n  ret void\n}";
        assert!(
            print(&[format], llvm_ir)
                .failure(1)
                .contains("--emit=metallib")
        );
        let other_target = opt(&["--convert-atomic-to-nvptx", format], &source);
        assert!(other_target.failure(2).contains("only for Metal"));
    }
}

#[test]
fn the_text_grows_no_faster_than_the_input() {
    // Each value is used twice, in a block inside the last one.
    let length = |depth: usize| {
        let step = |i: usize| {
            format!(
                "%v{} = arith.muli %v{i}, %v{i} : i32
                 %p{i} = arith.trunci %v{i} : i32 to i1
                 scf.if %p{i} {{\n",
                i + 1
            )
        };
        let body = format!(
            "%v0 = memref.load %in[%t] : memref<?xi32>
             {} memref.store %v{depth}, %out[%t] : memref<64xi32> {}",
            String::from_iter((0..depth).map(step)),
            "}".repeat(depth)
        );
        print(&["--emit=msl"], &module("", &body)).success().len()
    };
    assert!(length(200) < length(100) * 9 / 4);
}
