include "Target.td"

def Instruction_Dialect : TargetDialect<"ptx"> {
  let summary = "PTX atomics";
  let description = [{
    Each op is one `ld`, `st`, `atom` or `fence`, with the qualifiers shown. Vectors are atomic
    for each element. A fence with the attribute `compiler_only` binds the compiler, and is no
    instruction. `fminimum` and `fmaximum` need the attribute `no_nan`.
  }];
}

defm Ptx : TargetOps<Instruction_Dialect,
    Word<"state space", ["generic", "global", "shared", "shared_cluster"]>,
    Word<"semantics", ["relaxed", "acquire", "release", "acq_rel", "sc"]>,
    Word<"scope", ["cta", "cluster", "gpu", "sys"]>,
    (ins)>;
