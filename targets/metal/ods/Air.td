include "Target.td"

def Instruction_Dialect : TargetDialect<"air"> {
  let summary = "Metal AIR atomics";
  let description = [{
    Each op is one call of an `air.atomic.*` intrinsic. `flags` is its memory flags operand: 1 for
    device memory, plus 2 for threadgroup memory.
  }];
}

defm Air : TargetOps<Instruction_Dialect,
    Word<"address space", ["global", "local"]>,
    Word<"order", ["relaxed", "acquire", "release", "acq_rel", "seq_cst"]>,
    Word<"scope", ["thread", "simdgroup", "threadgroup", "device"]>,
    (ins OptionalAttr<I32Attr>:$flags)>;
