// The five ops of a target's dialect. A target gives the words that it spells them with.
#ifndef MLIR_ATOMICS_TARGET
#define MLIR_ATOMICS_TARGET

include "Access.td"
include "Enums.td"

class Word<string what, list<string> words> : StringBasedAttr<
    And<[CPred<"::llvm::isa<::mlir::StringAttr>($_self)">,
         Or<!foreach(word, words,
            CPred<"::llvm::cast<::mlir::StringAttr>($_self).getValue() == \"" # word # "\"">)>]>,
    what # ": " # !interleave(words, ", ")>;

class TargetDialect<string dialectName> : Dialect {
  let name = dialectName;
  let cppNamespace = "::mlir_atomics::" # dialectName;
}

defvar spelled = " custom<Word>($order) custom<Word>($scope) ";
defvar located = " custom<Word>($space) custom<Word>($order) custom<Word>($scope)"
                 " (`volatile` $is_volatile^)? ";
defvar typed = !strconcat(addressFormat, "attr-dict `:` type($base) `->` ");

// `encodings` are the attributes that the mapping table's [encoding] rows give. Bytecode stores
// them by position, so a released list cannot grow: a later encoding is a discardable attribute.
multiclass TargetOps<Dialect dialect, Attr space, Attr order, Attr scope, dag encodings> {
  defvar common = !con((ins order:$order, scope:$scope, StrAttr:$target), encodings);
  defvar access = !con(addressOperands, common,
                       (ins space:$space, UnitAttr:$is_volatile, Alignment:$alignment));

  def _LoadOp : Op<dialect, "load", [OrdersMemory]> {
    let summary = "An atomic load";
    let arguments = access;
    let results = (outs AnyType:$old);
    let assemblyFormat = !strconcat(located, typed, "type($old)");
    let hasVerifier = 1;
  }
  def _StoreOp : Op<dialect, "store", [OrdersMemory]> {
    let summary = "An atomic store";
    let arguments = !con(access, (ins AnyType:$value));
    let assemblyFormat = !strconcat(located, "$value `,`", typed, "type($value)");
    let hasVerifier = 1;
  }
  def _RmwOp : Op<dialect, "rmw", [OrdersMemory, AllTypesMatch<["value", "old"]>]> {
    let summary = "A read-modify-write that the target has";
    let arguments = !con(access, (ins AnyType:$value, RmwKind:$kind));
    let results = (outs AnyType:$old);
    let assemblyFormat = !strconcat("$kind", located, "$value `,`", typed, "type($value)");
    let hasVerifier = 1;
  }
  def _CmpxchgOp : Op<dialect, "cmpxchg",
      [OrdersMemory, AllTypesMatch<["expected", "value", "old"]>]> {
    let summary = "A compare-exchange";
    let arguments = !con(access, (ins AnyType:$expected, AnyType:$value,
                                      order:$failure_order, UnitAttr:$weak));
    let results = (outs AnyType:$old, I1:$ok);
    let assemblyFormat = !strconcat(located, "`else` custom<Word>($failure_order) $expected `,` $value `,`",
        typed, "type($value)");
    let hasVerifier = 1;
  }
  def _FenceOp : Op<dialect, "fence", [OrdersMemory]> {
    let summary = "A fence";
    let arguments = common;
    let assemblyFormat = !strconcat(spelled, "attr-dict");
  }
}

#endif
