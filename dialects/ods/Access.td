// What the ops of every level share.
#ifndef MLIR_ATOMICS_ACCESS
#define MLIR_ATOMICS_ACCESS

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Pointer : Type<CPred<"::llvm::isa<::mlir::LLVM::LLVMPointerType>($_self)">, "!llvm.ptr">;
def AddressType : AnyTypeOf<[AnyMemRef, Pointer]>;
def Alignment : ConfinedAttr<OptionalAttr<I64Attr>, [IntPositivePowerOf2]>;

// An ordered access also orders other locations, so no effect names its address.
def OrdersMemory : MemoryEffects<[MemRead, MemWrite]>;

defvar addressOperands = (ins AddressType:$base, Variadic<Index>:$indices);
defvar addressFormat = " custom<Address>($base, $indices) ";

#endif
