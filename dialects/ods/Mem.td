include "Portable.td"

def Mem_Dialect : Dialect {
  let name = "mem";
  let cppNamespace = "::mlir_atomics::mem";
  let summary = "Ordered and scoped memory operations, still portable";
  let description = [{
    A front end may emit these itself. Addresses, masks and promises are as on `atomic.modify`,
    except that the type may also reinterpret a whole number of the memref's elements. `volatile`
    keeps an access as it is written, and an `alignment` attribute gives its alignment in bytes.
  }];
}

class Mem_Access<string mnemonic, dag ownArguments, list<Trait> traits = []>
    : Op<Mem_Dialect, mnemonic, traits # [AttrSizedOperandSegments, OrdersMemory]> {
  let arguments = !con(accessOperands, accessAttributes,
                       (ins UnitAttr:$is_volatile, Alignment:$alignment), ownArguments);
  let hasVerifier = 1;
}

defvar qualifiers = " $scope oilist(`volatile` $is_volatile | `per_element` $per_element) ";
defvar typed = !strconcat(accessFormat, "attr-dict ", accessTypes);

def Mem_LoadOp : Mem_Access<"load", (ins UnitAttr:$seed)> {
  let summary = "An atomic load";
  let description = [{
    `seed` marks the first guess of a compare-exchange loop. A stale guess only costs a retry, so
    such a load need not ever see another thread's store.
  }];
  let results = (outs AnyType:$old);
  let assemblyFormat = !strconcat("$ordering", qualifiers, typed, "type($old))");
}

def Mem_StoreOp : Mem_Access<"store", (ins AnyType:$value)> {
  let summary = "An atomic store";
  let assemblyFormat = !strconcat("$ordering", qualifiers, "$value `,`", typed, "type($value))");
}

def Mem_RmwOp : Mem_Access<"rmw", (ins AnyType:$value, RmwKind:$kind),
                           [AllTypesMatch<["value", "old"]>]> {
  let summary = "A read-modify-write of one of LLVM's kinds; gives the old value";
  let description = [{
    A complex number takes `xchg`, `fadd` and `fsub`.
  }];
  let results = (outs AnyType:$old);
  let assemblyFormat = !strconcat("$kind $ordering", qualifiers, "$value `,`", typed, "type($value))");
}

def Mem_CmpxchgOp : Mem_Access<"cmpxchg",
    (ins AnyType:$expected, AnyType:$value, Ordering:$failure_ordering, UnitAttr:$weak),
    [AllTypesMatch<["expected", "value", "old"]>]> {
  let summary = "Writes the value if memory holds the expected bits";
  let description = [{
    Gives the value found, and whether it wrote. A `weak` one may fail although the bits match.
  }];
  let results = (outs AnyType:$old, I1:$ok);
  let assemblyFormat = !strconcat("(`weak` $weak^)? $ordering $failure_ordering", qualifiers,
      "$expected `,` $value `,`", typed, "type($value))");
}

def Mem_UpdateOp : Mem_Access<"update", (ins), [AllTypesMatch<["old", "updated"]>]> {
  let summary = "An `atomic.modify` whose body is no single instruction";
  let results = (outs AnyType:$old, AnyType:$updated);
  let regions = (region MinSizedRegion<1>:$body);
  let assemblyFormat = !strconcat("$ordering", qualifiers, accessFormat,
      accessTypes, "type($old)) $body attr-dict");
  let hasRegionVerifier = 1;
}

def Mem_YieldOp : Op<Mem_Dialect, "yield", [Pure, Terminator, HasParent<"UpdateOp">]> {
  let summary = "Ends the body of a `mem.update`, as `atomic.yield` does";
  let arguments = yieldOperands;
  let assemblyFormat = yieldFormat;
}

def Mem_FenceOp : Op<Mem_Dialect, "fence", [OrdersMemory]> {
  let summary = "Orders accesses to all address spaces";
  let arguments = (ins Ordering:$ordering, Scope:$scope);
  let assemblyFormat = "$ordering $scope attr-dict";
  let hasVerifier = 1;
}

def Mem_WordOp : Op<Mem_Dialect, "word", [Pure]> {
  let summary = "The aligned 32-bit word that holds an address, and the byte offset in it";
  let description = [{
    Made by `--legalize-mem`. Only `mem` ops may use the resulting address.
  }];
  let arguments = addressOperands;
  let results = (outs AddressType:$word, I32:$offset);
  let assemblyFormat = !strconcat(addressFormat, "attr-dict `:` type($base) `->` type($word)");
  let hasVerifier = 1;
}

def Mem_PieceOp : Op<Mem_Dialect, "piece", [Pure]> {
  let summary = "The address some bytes after another";
  let description = [{
    Made by `--legalize-mem`. Only `mem` ops may use the resulting address.
  }];
  let arguments = !con(addressOperands, (ins I32Attr:$bytes));
  let results = (outs AddressType:$piece);
  let assemblyFormat = !strconcat("$bytes `,`", addressFormat, "attr-dict `:` type($base) `->` type($piece)");
  let hasVerifier = 1;
}

def Mem_AddressBitsOp : Op<Mem_Dialect, "address_bits", [Pure]> {
  let summary = "The low bits of an address, to compare with other lanes'";
  let arguments = addressOperands;
  let results = (outs AnyTypeOf<[I32, I64]>:$low_bits);
  let assemblyFormat = !strconcat(addressFormat, "attr-dict `:` type($base) `->` type($low_bits)");
  let hasVerifier = 1;
}

// `--legalize-mem` merges lanes with these. A lane's number and a set of lanes are integers with a
// bit for each lane. Their effects keep them in their place in the control flow.
class Mem_LaneOp<string mnemonic, string what, dag inputs, dag outputs, string format>
    : Op<Mem_Dialect, mnemonic, [OrdersMemory]> {
  let summary = what;
  let arguments = inputs;
  let results = outputs;
  let assemblyFormat = format;
}

def Mem_LaneIdOp : Mem_LaneOp<"lane_id", "The lane's number in its subgroup",
    (ins), (outs AnySignlessInteger:$lane), "attr-dict `:` type($lane)">;

def Mem_ActiveLanesOp : Mem_LaneOp<"active_lanes", "The lanes that run this op together",
    (ins), (outs AnySignlessInteger:$lanes), "attr-dict `:` type($lanes)">;

def Mem_BallotOp : Mem_LaneOp<"ballot", "The lanes whose vote is true; every lane must take part",
    (ins I1:$vote), (outs AnySignlessInteger:$lanes), "$vote attr-dict `:` type($lanes)">;

def Mem_ShuffleOp : Mem_LaneOp<"shuffle", "Another lane's value; every lane must take part",
    (ins I32:$value, AnySignlessInteger:$lane), (outs I32:$theirs),
    "$value `,` $lane attr-dict `:` type($lane)">;

def Mem_ShuffleUpOp : Mem_LaneOp<"shuffle_up",
    "The value some lanes down, or the lane's own if there is none; every lane must take part",
    (ins I32:$value, AnySignlessInteger:$distance), (outs I32:$theirs),
    "$value `,` $distance attr-dict `:` type($distance)">;

def Mem_SyncLanesOp : Mem_LaneOp<"sync_lanes",
    "Waits for every lane, and orders their accesses among them", (ins), (outs), "attr-dict">;
