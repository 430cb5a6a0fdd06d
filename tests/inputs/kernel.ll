target triple = "air64-apple-macosx15.0.0"

@flags = internal addrspace(3) global [3 x i8] undef, align 1

define void @kernel(ptr addrspace(1) %p, i1 %which) #0 {
  %v = load i32, ptr addrspace(1) %p, !range !2
  %old = call i32 @air.atomic.global.add.s.i32(ptr addrspace(1) %p, i32 %v, i32 0, i32 2, i32 0, i1 true)
  %flag = atomicrmw xchg ptr addrspace(3) @flags, i8 1 syncscope("workgroup") monotonic
  %a = alloca i64
  %b = alloca [2 x i64]
  %second = getelementptr i64, ptr %b, i64 1
  %own = select i1 %which, ptr %a, ptr %second
  %plain = atomicrmw add ptr %own, i64 1 monotonic
  %wide = getelementptr i64, ptr addrspace(1) %p, i64 1
  %unused = atomicrmw umax ptr addrspace(1) %wide, i64 %plain monotonic
  ret void
}

declare i32 @air.atomic.global.add.s.i32(ptr addrspace(1), i32, i32, i32, i32, i1)

attributes #0 = { "front-end"="mine" }

!air.kernel = !{!0}
!0 = !{ptr @kernel, !1, !1}
!1 = !{}
!2 = !{i32 0, i32 10}
