include "Target.td"

def Instruction_Dialect : TargetDialect<"ptx"> {
  let summary = "PTX atomics";
  let description = [{
    Each op is one `ld`, `st`, `atom` or `fence`, with the qualifiers shown. Vector adds are atomic
    for each element.
  }];
}

defm Ptx : TargetOps<Instruction_Dialect,
    Word<"state space", ["generic", "global", "shared"]>,
    Word<"semantics", ["relaxed", "acquire", "release", "acq_rel", "sc"]>,
    Word<"scope", ["cta", "cluster", "gpu", "sys"]>,
    (ins)>;
