include "Target.td"

def Instruction_Dialect : TargetDialect<"x64"> {
  let summary = "x86-64 atomics";
  let description = [{
    `lock` marks an op that must end in a locked instruction, or in `xchg`. The order also binds
    the compiler, so it stays on ops that need no instruction for it.
  }];
}

defm X64 : TargetOps<Instruction_Dialect,
    Word<"address space", ["memory"]>,
    Word<"order", ["monotonic", "acquire", "release", "acq_rel", "seq_cst"]>,
    Word<"scope", ["singlethread", "system"]>,
    (ins UnitAttr:$lock)>;
