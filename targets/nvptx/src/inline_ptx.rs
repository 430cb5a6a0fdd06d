//! Reads inline PTX well enough to say what it may do.

use mlir_atomics_conversions::analysis::BlockUse;
use mlir_atomics_ir::{Effects, NameTable};
use std::sync::LazyLock;

/// A fence, a cluster barrier, an `mbarrier` and a call are not here, so they may do anything.
static OPCODES: LazyLock<NameTable<Effects>> = LazyLock::new(|| {
    NameTable::new(&[
        (
            Effects::NONE,
            "{mov,cvt,cvta,isspacep,prmt,selp,slct,set,setp,testp,bra,createpolicy}.*
             {add,addc,sub,subc,mul,mul24,mad,madc,mad24,sad,div,rem,abs,neg,min,max,dp2a,dp4a}.*
             {and,or,xor,not,cnot,lop3,shl,shr,shf,popc,clz,bfind,brev,bfe,bfi,bmsk,szext,fns}.*
             {fma,rcp,sqrt,rsqrt,sin,cos,lg2,ex2,tanh,copysign}.*",
        ),
        (
            Effects::ACCESS,
            "{ld,ldu,st,atom,red,prefetch,prefetchu,tex,tld4,nanosleep}.* trap
             cp.async.{ca,cg,commit_group,wait_group,wait_all}.*",
        ),
        (Effects::ACCESS | Effects::EXIT, "exit"),
        (
            Effects::LANES,
            "{shfl,vote,match,redux,activemask,elect,mma,movmatrix}.*",
        ),
        (
            Effects::JOINT_ACCESS,
            "{ldmatrix,stmatrix,wmma}.* {bar,barrier}.{cta,sync,arrive,red}.* bar.warp.sync",
        ),
    ])
});

/// `None` if any statement is not understood.
pub fn effects(text: &str) -> Option<Effects> {
    // A block comment may hide the start of a line comment.
    if text.contains("/*") {
        return None;
    }
    let lines = text
        .lines()
        .map(|line| line.split("//").next().unwrap_or_default());
    let code = Vec::from_iter(lines).join(" ");
    code.split(';').map(statement_effects).collect()
}

/// For text that `effects` understands. It goes by words, so a comment can only make it refuse more.
pub fn block_use(text: &str) -> Option<BlockUse> {
    let is_gap = |c: char| !c.is_ascii_alphanumeric() && !matches!(c, '%' | '$' | '_');
    let words = Vec::from_iter(text.split(is_gap).filter(|word| !word.is_empty()));
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    match words[..] {
        [
            "mov",
            "u32" | "s32" | "b32",
            "$0",
            "%ctaid",
            axis @ ("x" | "y" | "z"),
        ] => "xyz".find(axis).map(BlockUse::Id),
        _ if text.contains("%ctaid") => Some(BlockUse::HiddenId),
        _ if text.contains("cluster") => Some(BlockUse::Cluster),
        _ if has(&["atom", "volatile", "relaxed", "mmio", "cv"]) => Some(BlockUse::MayWait),
        _ => None,
    }
}

fn statement_effects(statement: &str) -> Option<Effects> {
    let words = statement
        .split_whitespace()
        .map(|word| word.trim_start_matches(['{', '}']));
    let is_label_or_predicate =
        |word: &&str| word.is_empty() || word.ends_with(':') || word.starts_with('@');
    match words.into_iter().find(|word| !is_label_or_predicate(word)) {
        None | Some(".reg") => Some(Effects::NONE),
        // Other assembly languages have `mov` and `add` too, but without a type after a dot.
        Some(opcode) if !opcode.contains('.') && !matches!(opcode, "bra" | "trap" | "exit") => None,
        Some(opcode) => {
            let orders = |part| matches!(part, "acquire" | "release" | "acq_rel");
            let mut effects = OPCODES.get(opcode)?;
            effects.set(Effects::ORDERING, opcode.split('.').any(orders));
            Some(effects)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::effects;
    use mlir_atomics_ir::Effects;

    #[test]
    fn accesses_and_arithmetic_are_no_fences() {
        for (text, expected) in [
            ("", Effects::NONE),
            ("ex2.approx.f32 $0, $1; // membar.gl;", Effects::NONE),
            (
                "mov.u32 $0, 0x0;\n\t@$2 ld.global.b32 { $0 }, [ $1 + 0 ];",
                Effects::ACCESS,
            ),
            (
                "{.reg .pred p; setp.ne.b32 p, $2, 0; L: @!p st.shared.b32 [$0], $1; }",
                Effects::ACCESS,
            ),
            ("shfl.sync.idx.b32 $0, $1, 0, 31, -1;", Effects::LANES),
            ("ld.acquire.gpu.b32 $0, [$1];", Effects::ORDERED_ACCESS),
            ("bar.sync 0;", Effects::JOINT_ACCESS),
        ] {
            assert_eq!(effects(text), Some(expected), "{text}");
        }
    }

    #[test]
    fn fences_and_the_unknown_are_not_understood() {
        for text in [
            "membar.gl;",
            "ld.global.b32 $0, [$1]; fence.acq_rel.gpu;",
            "{ @p fence.sc.sys; }",
            "L:membar.cta;",
            "// a comment\nmembar.sys;",
            "add.s32 $0, $1, /*//*/ 1; membar.gl;",
            ".loc 1 2 3\nmembar.gl;",
            "barrier.cluster.arrive;",
            "call.uni f;",
            "add $0, $1",
        ] {
            assert_eq!(effects(text), None, "{text}");
        }
    }
}
