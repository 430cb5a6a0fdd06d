// What the atomic and mem dialects share.
#ifndef MLIR_ATOMICS_PORTABLE
#define MLIR_ATOMICS_PORTABLE

include "Access.td"
include "Enums.td"

def Mask : AnyTypeOf<[I1, FixedVectorOfRankAndType<[1], [I1]>], "i1 or a 1-D vector of i1">;

defvar accessOperands = !con(addressOperands, (ins Optional<Mask>:$mask));
defvar accessAttributes = (ins Ordering:$ordering, Scope:$scope, UnitAttr:$per_element,
                               OptionalAttr<StrArrayAttr>:$promises);
defvar accessFormat = addressFormat #
    " (`if` $mask^)? (`assume` `` custom<Promises>($promises)^)? ";
defvar accessTypes = "`:` custom<Types>(ref($mask), type($base), type($mask), ";

defvar yieldOperands = (ins AnyType:$value, Optional<I1>:$condition);
defvar yieldFormat = "$value (`if` $condition^)? attr-dict `:` type($value)";

#endif
