include "Target.td"

def Instruction_Dialect : TargetDialect<"gcn"> {
  let summary = "AMDGPU atomics";
  let description = [{
    `bits` are the cache bits that the instruction must carry, and `aux` is the same as a buffer
    intrinsic's operand. `release` lists the cache operations before it, and `acquire` those after
    it. `coarse_grained`, `not_remote` and `flush` are the tags under which LLVM selects the native
    instruction. `regroup` lets LLVM add the lanes' floats in any grouping.
  }];
}

defm Gcn : TargetOps<Instruction_Dialect,
    Word<"address space", ["flat", "global", "lds", "buffer"]>,
    Word<"order", ["monotonic", "acquire", "release", "acq_rel", "seq_cst"]>,
    Word<"scope", ["singlethread", "wavefront", "workgroup", "cluster", "agent", "system"]>,
    (ins OptionalAttr<StrAttr>:$bits, OptionalAttr<I32Attr>:$aux,
         OptionalAttr<StrAttr>:$release, OptionalAttr<StrAttr>:$acquire,
         UnitAttr:$coarse_grained, UnitAttr:$not_remote, UnitAttr:$flush, UnitAttr:$regroup)>;
