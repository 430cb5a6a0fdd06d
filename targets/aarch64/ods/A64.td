include "Target.td"

def Instruction_Dialect : TargetDialect<"a64"> {
  let summary = "AArch64 atomics";
  let description = [{
    Each op ends as one of the sequences of Arm's atomics ABI. `pair` marks an access of 128 bits,
    which takes two registers and has sequences of its own.
  }];
}

defm A64 : TargetOps<Instruction_Dialect,
    Word<"address space", ["memory"]>,
    Word<"order", ["monotonic", "acquire", "release", "acq_rel", "seq_cst"]>,
    Word<"scope", ["singlethread", "system"]>,
    (ins UnitAttr:$pair)>;
