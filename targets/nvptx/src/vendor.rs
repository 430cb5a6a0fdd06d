//! What the analysis needs to know of NVIDIA's kernels, ops and libdevice.

use crate::{atomics, inline_ptx};
use mlir_atomics_conversions::analysis::{BlockUse, Vendor};
use mlir_atomics_ir::{Effects, NameTable};
use std::sync::LazyLock;

pub const VENDOR: Vendor = Vendor {
    kernel_attribute: Some("nvvm.kernel"),
    // LLVM's reader turns `!nvvm.annotations` into this.
    kernel_convention: Some(("ptx_kernelcc", 71)),
    kernel_metadata: None,
    flush_tag: None,
    effects: |name| EFFECTS.get(name),
    assembly_effects: inline_ptx::effects,
    block_use: |name| BLOCK_USES.get(name.strip_prefix("llvm.").unwrap_or(name)),
    assembly_block_use: inline_ptx::block_use,
    atomics: atomics::READER,
};

/// An op and its intrinsic have the same name, apart from the intrinsic's `llvm.`.
static BLOCK_USES: LazyLock<NameTable<BlockUse>> = LazyLock::new(|| {
    NameTable::new(&[
        (BlockUse::Id(0), "nvvm.read.ptx.sreg.ctaid.x"),
        (BlockUse::Id(1), "nvvm.read.ptx.sreg.ctaid.y"),
        (BlockUse::Id(2), "nvvm.read.ptx.sreg.ctaid.z"),
        (
            BlockUse::Cluster,
            "nvvm.read.ptx.sreg.{cluster,clusterid,nclusterid}.* nvvm.{mapa,getctarank}.*
             nvvm.clusterlaunchcontrol.*",
        ),
        (BlockUse::MayWait, "nvvm.{atomic,mbarrier}.*"),
    ])
});

/// LLVM's own attributes describe the other `llvm.nvvm` intrinsics.
static EFFECTS: LazyLock<NameTable<Effects>> = LazyLock::new(|| {
    NameTable::new(&[
        (Effects::NONE,
            "nvvm.read.ptx.sreg.* nvvm.convert.* nvvm.dot.accumulate.* nvvm.{prmt,rcp.approx.ftz.f}
             __nvvm_reflect __nv_{abs,llabs,brev,clz,ffs,popc,byte_perm,sad,usad,saturatef}
             __nv_{brev,clz,ffs,popc}ll __nv_{,u,ll,ull}{max,min} __nv_{,u}{hadd,rhadd,mul24,mulhi,mul64hi}
             __nv_{,a}{sin,cos,tan}{,h}{,f} __nv_{atan2,sinpi,cospi,exp,exp2,exp10,expm1}{,f}
             __nv_{log,log2,log10,log1p,logb,ilogb,pow,powi,sqrt,rsqrt,cbrt,rcbrt,hypot,rhypot}{,f}
             __nv_{erf,erfc,erfcx,erfinv,erfcinv,normcdf,normcdfinv,lgamma,tgamma}{,f}
             __nv_{j0,j1,jn,y0,y1,yn,cyl_bessel_i0,cyl_bessel_i1,norm3d,norm4d,rnorm3d,rnorm4d}{,f}
             __nv_{fabs,copysign,fdim,fma,fmax,fmin,fmod,remainder,ldexp,scalbn,nextafter}{,f}
             __nv_{ceil,floor,trunc,rint,round,nearbyint,llrint,llround}{,f}
             __nv_{isinf,isnan,signbit}{d,f} __nv_{finitef,isfinited}
             __nv_fast_{sin,cos,tan,tanh,exp,exp10,log,log2,log10,pow,fdivide}f
             __nv_{f,d}{add,sub,mul,div,rcp,sqrt}_r{n,z,u,d} __nv_{fma,fmaf,fmaf_ieee}_r{n,z,u,d}
             __nv_frsqrt_rn __nv_{float,double}2{int,uint,ll,ull}_r{n,z,u,d}
             __nv_{int,uint,ll,ull}2{float,double}_r{n,z,u,d} __nv_double2float_r{n,z,u,d}
             __nv_{float2half_rn,half2float,double2hiint,double2loint,hiloint2double}
             __nv_{float_as_int,float_as_uint,int_as_float,uint_as_float}
             __nv_{double_as_longlong,longlong_as_double}"),
        (Effects::ACCESS,
            "nvvm.read.ptx.sreg.{clock,clock64,globaltimer.*} nvvm.prefetch
             {nvvm,llvm.nvvm}.{nanosleep,cp.async.commit.group,cp.async.wait.group}
             llvm.nvvm.cp.async.wait.all nvvm.cp.async.shared.global
             nvgpu.device_async_{copy,create_group,wait} vprintf __assertfail
             __nv_{frexp,modf,remquo,sincos,sincospi,nan}{,f} __nv_fast_sincosf"),
        (Effects::ACCESS | Effects::EXIT, "{nvvm,llvm.nvvm}.exit"),
        (Effects::LANES, "nvvm.{shfl,vote,match,redux,elect}.sync nvvm.mma.* nvvm.wmma.mma nvgpu.mma.*"),
        (Effects::JOINT_ACCESS,
            "nvvm.{barrier0,barrier,barrier.arrive,ldmatrix,stmatrix,wmma.load,wmma.store} nvgpu.ldmatrix
             {nvvm,llvm.nvvm}.bar.warp.sync llvm.nvvm.barrier.cta.* llvm.nvvm.barrier0.*"),
    ])
});
