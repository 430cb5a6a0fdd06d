//! What the analysis and the import need to know of AMD's kernels, ops and libraries.

use crate::atomics;
use mlir_atomics_conversions::{
    analysis::{BlockUse, Vendor},
    setup::PromiseTag,
};
use mlir_atomics_dialects::Promise;
use mlir_atomics_ir::{Effects, NameTable};
use std::sync::LazyLock;

pub const VENDOR: Vendor = Vendor {
    kernel_attribute: Some("rocdl.kernel"),
    kernel_convention: Some(("amdgpu_kernelcc", 91)),
    flush_tag: Some(("amdgpu.ignore.denormal.mode", "rocdl.ignore_denormal_mode")),
    effects: |name| EFFECTS.get(name),
    block_use: |name| BLOCK_USES.get(name),
    atomics: atomics::READER,
    ..Vendor::NONE
};

pub const PROMISE_TAGS: [PromiseTag; 2] = [
    PromiseTag {
        promise: Promise::CoarseGrained,
        metadata: "amdgpu.no.fine.grained.memory",
        attribute: "rocdl.no_fine_grained_memory",
    },
    PromiseTag {
        promise: Promise::NotRemote,
        metadata: "amdgpu.no.remote.memory",
        attribute: "rocdl.no_remote_memory",
    },
];

pub const LDS_FENCE_TAG: &str = r#"#llvm.mmra_tag<"amdgpu-synchronize-as":"local">"#;

/// A buffer access has no type that tells a volatile or an atomic one from a plain one.
static BLOCK_USES: LazyLock<NameTable<BlockUse>> =
    LazyLock::new(|| {
        NameTable::new(&[
        (BlockUse::Id(0), "{rocdl,llvm.amdgcn}.workgroup.id.x"),
        (BlockUse::Id(1), "{rocdl,llvm.amdgcn}.workgroup.id.y"),
        (BlockUse::Id(2), "{rocdl,llvm.amdgcn}.workgroup.id.z"),
        (BlockUse::HiddenId, "__ockl_get_{group_id,global_id} llvm.amdgcn.s.getreg"),
        (BlockUse::Cluster, "{rocdl,llvm.amdgcn}.cluster.*"),
        (BlockUse::MayWait,
            "{rocdl,llvm.amdgcn}.{raw,struct}.* llvm.amdgcn.{atomic,flat.atomic,global.atomic}.*
             amdgpu.raw_buffer_atomic_{cmpswap,fadd,fmax,smax,umin}"),
    ])
    });

/// LLVM's own attributes describe the other `llvm.amdgcn` intrinsics.
static EFFECTS: LazyLock<NameTable<Effects>> = LazyLock::new(|| {
    NameTable::new(&[
        (Effects::NONE,
            "rocdl.{workitem.id,workgroup.id,workgroup.dim,grid.dim,cluster.id,mbcnt,cvt}.*
             rocdl.{wavefrontsize,cos,sin,tanh,exp,exp2,log,rcp,sqrt,fmed3}
             __ockl_get_{local_id,group_id,global_id,local_size,global_size,num_groups}
             __ocml_{,native_}{sin,cos,exp,exp2,exp10,log,log2,log10,sqrt,rsqrt}_f{16,32,64}
             __ocml_{tan,asin,acos,atan,atan2,sinh,cosh,tanh,asinh,acosh,atanh}_f{16,32,64}
             __ocml_{expm1,log1p,pow,pown,cbrt,hypot,erf,erfc,fmod,fma,fmax,fmin,ldexp}_f{16,32,64}
             __ocml_{fabs,copysign,ceil,floor,trunc,rint,round,nearbyint,isnan,isinf}_f{16,32,64}"),
        (Effects::ACCESS,
            "rocdl.raw.{,ptr.}buffer.* amdgpu.raw_buffer_{load,store}
             amdgpu.raw_buffer_atomic_{cmpswap,fadd,fmax,smax,umin}
             {rocdl,llvm.amdgcn}.{s.nop,s.sleep,s.setprio,sched.barrier,sched.group.barrier,iglp.opt}
             amdgpu.sched_barrier"),
        (Effects::ACCESS | Effects::EXIT, "llvm.amdgcn.endpgm"),
        (Effects::LANES,
            "rocdl.{ballot,readfirstlane,readlane,update.dpp,ds_bpermute,ds_swizzle,permlanex16}
             rocdl.permlane{16,32}.swap rocdl.{mfma,smfmac,wmma}.*
             amdgpu.{dpp,permlane_swap,swizzle_bitmode,scaled_ext_packed_matrix}
             amdgpu.{mfma,wmma,scaled_mfma,scaled_wmma,sparse_mfma}"),
        (Effects::JOINT_ACCESS,
            "rocdl.barrier amdgpu.lds_barrier llvm.amdgcn.wave.barrier
             {rocdl,llvm.amdgcn}.s.barrier{,.signal,.wait}"),
    ])
});
