; A kernel whose front end called the intrinsics itself, in the form of MSL 4.1.
target triple = "air64_v29-apple-macosx27.0.0"

define void @kernel(ptr addrspace(1) %p, ptr addrspace(3) %tile) #0 {
  %slot = alloca i32
  %v = load i32, ptr addrspace(1) %p
  %a = call i32 @air.atomic.global.add.s.i32(ptr addrspace(1) %p, i32 %v, i32 4, i32 2, i32 1, i1 false)
  store i32 %a, ptr %slot
  %b = call i32 @air.atomic.global.cmpxchg.weak.i32(ptr addrspace(1) %p, ptr %slot, i32 %a, i32 2, i32 0, i32 2, i32 3, i1 false)
  call void @air.atomic.fence(i32 2, i32 3, i32 1)
  %c = call float @air.atomic.local.add.f32(ptr addrspace(3) %tile, float 1.0, i32 0, i32 1, i32 0, i1 false)
  ret void
}

declare i32 @air.atomic.global.add.s.i32(ptr addrspace(1), i32, i32, i32, i32, i1) memory(argmem: readwrite)
declare i32 @air.atomic.global.cmpxchg.weak.i32(ptr addrspace(1), ptr, i32, i32, i32, i32, i32, i1)
declare float @air.atomic.local.add.f32(ptr addrspace(3), float, i32, i32, i32, i1)
declare void @air.atomic.fence(i32, i32, i32)

attributes #0 = { "front-end"="kept" }

!air.kernel = !{!0}
!0 = !{ptr @kernel, !{}, !{!1, !2}}
!1 = !{i32 0, !"air.buffer", !"air.location_index", i32 0, i32 1, !"air.read_write", !"air.address_space", i32 1}
!2 = !{i32 1, !"air.buffer", !"air.location_index", i32 0, i32 1, !"air.read_write", !"air.address_space", i32 3}
