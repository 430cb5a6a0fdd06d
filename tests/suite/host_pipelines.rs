//! Our output goes through stock `mlir-opt`, by the pipelines in docs/host-pipelines.md.

mod optimisations;
mod stock;

use crate::support::{assert_contains, opt};
use stock::{GFX942, Gpu, Host, SM_90, input};

const STATIC_VIEW: &str = "2x3xi32, strided<[16, 2], offset: 9>";
const DYNAMIC_VIEW: &str = "?x?xi32, strided<[?, ?], offset: ?>";

/// Each index width and calling convention, with a layout for `!view` that the convention can pass.
fn hosts() -> impl Iterator<Item = (Host, &'static str)> {
    [64, 32].into_iter().flat_map(|index_bits| {
        let host = |bare_pointers| Host {
            index_bits,
            bare_pointers,
        };
        [(host(false), DYNAMIC_VIEW), (host(true), STATIC_VIEW)]
    })
}

fn lower(source: &str, family: &str, target: &str, index_bits: u32) -> String {
    let flags = [
        &format!("--convert-atomic-to-{family}"),
        "--convert-target-to-llvm",
        &format!("--target={target}"),
        &format!("--index-bitwidth={index_bits}"),
    ];
    opt(&flags, source).success()
}

fn assert_kernels_have(gpu: &Gpu, instructions: &[(&str, &[&str])]) {
    for (host, view) in hosts() {
        let view = format!("!view = memref<{view}, #gpu.address_space<global>>\n");
        let source = view + &input("device.mlir");
        let assembly = host.assembly(gpu, &lower(&source, gpu.family, gpu.chip, host.index_bits));
        for (kernel, expected) in instructions {
            let (_, rest) = assembly
                .split_once(&format!("Begin function {kernel}"))
                .unwrap();
            let (code, _) = rest.split_once("End function").unwrap();
            for instruction in *expected {
                assert_contains(code, instruction);
            }
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn convert_to_llvm_gives_a_program_with_the_right_values() {
    for (host, view) in hosts() {
        let source = format!("!view = memref<{view}>\n{}", input("host.mlir"));
        let values = host.run(&lower(&source, "x86", "x86-64", host.index_bits));
        assert_eq!(values, stock::expected_values(&source), "{host:?}");
    }
}

#[test]
fn convert_gpu_to_nvvm_gives_ptx() {
    let nested = [
        "fence.",
        "atom.relaxed.gpu.global.cas.b32",
        "atom.acquire.gpu.global.xor.b32",
    ];
    let narrow = ["shared.cas.b32", "add.noftz.f16x2", "add.v4.f32"];
    let merged = ["shfl.sync", "global.add.u32", "global.add.f32"];
    assert_kernels_have(
        &SM_90,
        &[
            ("strided_and_nested", &nested),
            ("narrow_and_vector", &narrow),
            ("merged_lanes", &merged),
        ],
    );
}

#[test]
fn convert_gpu_to_nvvm_takes_a_combined_kernel() {
    let source = "module attributes {gpu.container_module} { gpu.module @m {
      gpu.func @k(%out: memref<9000x8xf32>, %v: f32) kernel {
        %i = gpu.block_id x
        %j = gpu.thread_id x
        %row = memref.subview %out[%i, 0] [1, 8] [1, 1]
          : memref<9000x8xf32> to memref<8xf32, strided<[1], offset: ?>>
        %o = mem.rmw fadd relaxed device %v, %row[%j] assume(reduction, reassoc)
          : memref<8xf32, strided<[1], offset: ?>> -> f32
        gpu.return
      }
    } }";
    for (host, _) in hosts() {
        let lowered = lower(source, SM_90.family, SM_90.chip, host.index_bits);
        assert_contains(&host.assembly(&SM_90, &lowered), "shared.add.f32");
    }
}

#[test]
fn convert_gpu_to_rocdl_gives_assembly() {
    let nested = ["global_atomic_cmpswap", "global_atomic_xor", "buffer_inv"];
    let narrow = ["ds_cmpst_rtn_b32", "global_atomic_add_f32"];
    assert_kernels_have(
        &GFX942,
        &[
            ("strided_and_nested", &nested),
            ("narrow_and_vector", &narrow),
            ("merged_lanes", &["global_atomic_add "]),
        ],
    );
}

#[test]
fn fat_buffers_go_through_convert_gpu_to_rocdl() {
    let source = include_str!("../../snapshots/buffers.mlir");
    for (host, _) in hosts() {
        let assembly = host.assembly(&GFX942, &lower(source, "amdgpu", "gfx942", host.index_bits));
        assert_contains(&assembly, "buffer_atomic_add");
        assert_contains(&assembly, "buffer_atomic_cmpswap");
    }
}

#[test]
fn another_index_width_than_the_hosts_leaves_casts_instead_of_wrong_addresses() {
    let source = format!("!view = memref<{DYNAMIC_VIEW}>\n{}", input("host.mlir"));
    let converted = Host::DEFAULT.convert_to_llvm(&lower(&source, "x86", "x86-64", 32));
    assert_contains(&converted, "unrealized_conversion_cast");
}
