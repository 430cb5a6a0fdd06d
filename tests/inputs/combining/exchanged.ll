; Triton may move a block's addresses between its threads, as integers in dynamic workgroup memory.
; Here each thread updates the address that the thread at the other end of the block worked out.
target datalayout = "e-p3:32:32-p4:32:32-p5:32:32-p6:32:32-p7:32:32-i64:64-i128:128-v16:16-v32:32-n16:32:64"

@global_smem = external addrspace(3) global [512 x i8], align 16

define ptx_kernel void @exchanged(ptr addrspace(1) %out, ptr addrspace(1) %keys, ptr addrspace(1) %values, i32 %n) {
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %threads = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %start = mul i32 %block, %threads
  %i = add i32 %start, %thread
  %key_place = getelementptr i32, ptr addrspace(1) %keys, i32 %i
  %key = load i32, ptr addrspace(1) %key_place
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %key
  %bits = ptrtoint ptr addrspace(1) %slot to i64
  %own = getelementptr i64, ptr addrspace(3) @global_smem, i32 %thread
  store i64 %bits, ptr addrspace(3) %own
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %last = sub i32 %threads, 1
  %partner = sub i32 %last, %thread
  %theirs = getelementptr i64, ptr addrspace(3) @global_smem, i32 %partner
  %their_bits = load i64, ptr addrspace(3) %theirs
  %their_slot = inttoptr i64 %their_bits to ptr addrspace(1)
  %j = add i32 %start, %partner
  %value_place = getelementptr i32, ptr addrspace(1) %values, i32 %j
  %value = load i32, ptr addrspace(1) %value_place
  %old = atomicrmw add ptr addrspace(1) %their_slot, i32 %value syncscope("device") monotonic
  ret void
}
