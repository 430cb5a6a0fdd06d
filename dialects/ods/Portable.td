// What the atomic and mem dialects share.
#ifndef MLIR_ATOMICS_PORTABLE
#define MLIR_ATOMICS_PORTABLE

include "Access.td"
include "Enums.td"

defvar accessOperands = !con(addressOperands, (ins Optional<I1>:$mask));
defvar accessAttributes = (ins Ordering:$ordering, Scope:$scope, UnitAttr:$per_element,
                               OptionalAttr<StrArrayAttr>:$promises);
defvar accessFormat = addressFormat #
    " (`if` $mask^)? (`assume` `` custom<Promises>($promises)^)? ";

defvar yieldOperands = (ins AnyType:$value, Optional<I1>:$condition);
defvar yieldFormat = "$value (`if` $condition^)? attr-dict `:` type($value)";

#endif
