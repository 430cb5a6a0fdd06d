; A scatter-add in the shape that Triton gives it: 32 threads take two of a block's 64 elements each.
; Loads and the block's id are inline PTX, and a branch stands for each atomic's predicate.
target datalayout = "e-p3:32:32-p4:32:32-p5:32:32-p6:32:32-p7:32:32-i64:64-i128:128-v16:16-v32:32-n16:32:64"

@global_smem = external addrspace(3) global [0 x i8], align 16

define ptx_kernel void @tiled(ptr addrspace(1) %out, ptr addrspace(1) %keys, ptr addrspace(1) %values, i32 %n) #0 {
  %block = tail call i32 asm "mov.u32 $0, %ctaid.x;", "=r"() #1
  %thread = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %start = shl i32 %block, 6
  %i0 = or disjoint i32 %start, %thread
  %i1 = or disjoint i32 %i0, 32
  %in0 = icmp slt i32 %i0, %n
  %in1 = icmp slt i32 %i1, %n
  %k0 = getelementptr i32, ptr addrspace(1) %keys, i32 %i0
  %k1 = getelementptr i32, ptr addrspace(1) %keys, i32 %i1
  %key0 = tail call i32 asm sideeffect "mov.u32 $0, 0x0;\0A\09@$2 ld.global.b32 { $0 }, [ $1 + 0 ];", "=r,l,b"(ptr addrspace(1) %k0, i1 %in0) #1
  %key1 = tail call i32 asm sideeffect "mov.u32 $0, 0x0;\0A\09@$2 ld.global.b32 { $0 }, [ $1 + 0 ];", "=r,l,b"(ptr addrspace(1) %k1, i1 %in1) #1
  %v0 = getelementptr i32, ptr addrspace(1) %values, i32 %i0
  %v1 = getelementptr i32, ptr addrspace(1) %values, i32 %i1
  %value0 = tail call i32 asm sideeffect "mov.u32 $0, 0x0;\0A\09@$2 ld.global.b32 { $0 }, [ $1 + 0 ];", "=r,l,b"(ptr addrspace(1) %v0, i1 %in0) #1
  %value1 = tail call i32 asm sideeffect "mov.u32 $0, 0x0;\0A\09@$2 ld.global.b32 { $0 }, [ $1 + 0 ];", "=r,l,b"(ptr addrspace(1) %v1, i1 %in1) #1
  %slot0 = getelementptr float, ptr addrspace(1) %out, i32 %key0
  %slot1 = getelementptr float, ptr addrspace(1) %out, i32 %key1
  %real0 = sitofp i32 %value0 to float
  %real1 = sitofp i32 %value1 to float
  br i1 %in0, label %first, label %between
first:
  %old0 = atomicrmw fadd ptr addrspace(1) %slot0, float %real0 syncscope("device") monotonic
  br label %between
between:
  br i1 %in1, label %second, label %end
second:
  %old1 = atomicrmw fadd ptr addrspace(1) %slot1, float %real1 syncscope("device") monotonic
  br label %end
end:
  ret void
}

attributes #0 = { nounwind "nvvm.reqntid"="32" }
attributes #1 = { nounwind }
