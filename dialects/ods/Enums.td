// The numbers are stored in bytecode and in generic syntax: never renumber a case.
#ifndef MLIR_ATOMICS_ENUMS
#define MLIR_ATOMICS_ENUMS

include "mlir/IR/EnumAttr.td"

class Keywords<string name, string summary, list<string> words>
    : I32EnumAttr<name, summary,
                  !foreach(i, !range(words), I32EnumAttrCase<words[i] # "_", i, words[i]>)> {
  let cppNamespace = "::mlir_atomics";
}

def Ordering : Keywords<"Ordering", "memory ordering",
    ["relaxed", "acquire", "release", "acq_rel", "seq_cst"]>;

def Scope : Keywords<"Scope", "synchronisation scope",
    ["thread", "subgroup", "workgroup", "cluster", "device", "system"]>;

def RmwKind : Keywords<"RmwKind", "read-modify-write kind",
    ["xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin",
     "fadd", "fsub", "fmax", "fmin", "fmaximum", "fminimum",
     "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat"]>;

#endif
