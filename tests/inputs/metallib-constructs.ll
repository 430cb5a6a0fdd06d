; Ordinary LLVM IR, in kernels that between them need every record of the bitcode writer.
target triple = "air64-apple-macosx13.0.0"

%Pair = type { i32, float }
%Packed = type <{ i8, i32, [2 x half] }>

@primes = internal addrspace(2) constant [4 x i32] [i32 2, i32 3, i32 -5, i32 1234], align 16
@text = private addrspace(2) constant [4 x i8] c"a\00\FFb"
@extremes = addrspace(2) constant { i64, i64, i16 } { i64 -9223372036854775808, i64 -1, i16 32767 }
@floats = addrspace(2) constant { [3 x float], bfloat, <2 x half> } { [3 x float] [float -0.0, float 0x7FF4000000000000, float undef], bfloat 0xR7F81, <2 x half> <half 0xH7C01, half 1.0> }
@pairs = addrspace(2) constant [2 x %Pair] [%Pair { i32 1, float 2.5 }, %Pair zeroinitializer]
@packed = addrspace(2) constant %Packed <{ i8 1, i32 2, [2 x half] zeroinitializer }>
@addresses = addrspace(2) constant [6 x ptr addrspace(2)] [ptr addrspace(2) @text, ptr addrspace(2) @extremes, ptr addrspace(2) @floats, ptr addrspace(2) getelementptr inbounds (i8, ptr addrspace(2) @packed, i64 5), ptr addrspace(2) null, ptr addrspace(2) @addresses]
@distance = addrspace(2) constant i64 sub (i64 ptrtoint (ptr addrspace(2) @text to i64), i64 ptrtoint (ptr addrspace(2) @packed to i64))
@tile = internal addrspace(3) global [8 x i32] undef, align 4
@unused = addrspace(2) constant i32 7

define void @constants(ptr addrspace(1) %out, i32 %id) {
  %prime.at = getelementptr inbounds [4 x i32], ptr addrspace(2) @primes, i32 0, i32 %id
  %prime = load i32, ptr addrspace(2) %prime.at
  store i32 %prime, ptr addrspace(3) getelementptr inbounds (i8, ptr addrspace(3) @tile, i64 8)
  %address.at = getelementptr ptr addrspace(2), ptr addrspace(2) @addresses, i32 %id
  %address = load ptr addrspace(2), ptr addrspace(2) %address.at
  %byte = load i8, ptr addrspace(2) %address
  store volatile i8 %byte, ptr addrspace(1) %out
  %distance = load volatile i64, ptr addrspace(2) @distance
  %sum = add i64 %distance, add (i64 ptrtoint (ptr addrspace(3) @tile to i64), i64 3)
  store volatile i64 %sum, ptr addrspace(1) %out
  %whole = insertvalue { ptr addrspace(3), i32 } { ptr addrspace(3) @tile, i32 0 }, i32 %id, 1
  call void @fill({ ptr addrspace(3), i32 } %whole)
  ret void
}

define internal void @fill({ ptr addrspace(3), i32 } %whole) noinline {
  %pointer = extractvalue { ptr addrspace(3), i32 } %whole, 0
  %value = extractvalue { ptr addrspace(3), i32 } %whole, 1
  store volatile i32 %value, ptr addrspace(3) %pointer
  ret void
}

define internal fastcc signext i16 @twice(i16 zeroext %x) noinline {
  %y = shl nsw i16 %x, 1
  ret i16 %y
}

; `late` stands after the block that uses its values, and two cases lead to one phi.
define void @control(ptr addrspace(1) %out, i32 %id) {
entry:
  br label %late

early:
  %wide = sext i16 %doubled to i32
  %mixed = sub i32 %wide, %loaded
  store i32 %mixed, ptr addrspace(1) %second
  switch i32 %mixed, label %loop [
    i32 -1, label %done
    i32 7, label %done
    i32 100, label %late
  ]

late:
  %second = getelementptr inbounds float, ptr addrspace(1) %out, i32 %id
  %loaded = load volatile i32, ptr addrspace(1) %second, !range !4
  %short = trunc i32 %loaded to i16
  %doubled = tail call fastcc signext i16 @twice(i16 zeroext %short)
  br label %early

loop:
  %cursor = phi ptr addrspace(1) [ %second, %early ], [ %next, %loop ]
  %total = phi nnan float [ 0.0, %early ], [ %more, %loop ]
  %item = load float, ptr addrspace(1) %cursor
  %more = fadd float %total, %item
  %next = getelementptr %Pair, ptr addrspace(1) %cursor, i64 1, i32 1
  %is.end = icmp eq ptr addrspace(1) %next, %out
  br i1 %is.end, label %done, label %loop

done:
  %last = phi ptr addrspace(1) [ %second, %early ], [ %second, %early ], [ %next, %loop ]
  %result = phi float [ 1.0, %early ], [ 1.0, %early ], [ %more, %loop ]
  %is.first = icmp ult i32 %id, 1
  %chosen = select i1 %is.first, ptr addrspace(1) %last, ptr addrspace(1) %second
  store float %result, ptr addrspace(1) %chosen
  ret void
}

define internal float @take_copy(ptr byval(%Pair) %pair) noinline {
  %at = getelementptr %Pair, ptr %pair, i32 0, i32 1
  %value = load volatile float, ptr %at
  store volatile float 0.0, ptr %at
  ret float %value
}

define void @memory(ptr addrspace(1) noalias "air-buffer-no-alias" %out, i32 %id) "front-end"="kept" {
  %copy = alloca [2 x %Pair], align 16
  %flag = alloca i1
  %cosine = alloca float, i32 2
  call void @llvm.memcpy.p0.p2.i64(ptr align 4 %copy, ptr addrspace(2) @pairs, i64 16, i1 true)
  call void @llvm.memset.p3.i32(ptr addrspace(3) @tile, i8 0, i32 %id, i1 false)
  call void @llvm.memmove.p1.p0.i32(ptr addrspace(1) %out, ptr %copy, i32 %id, i1 false)
  %value = call float @take_copy(ptr byval(%Pair) %copy)
  %is.odd = icmp sgt i32 %id, 5
  store volatile i1 %is.odd, ptr %flag
  %was.odd = load volatile i1, ptr %flag
  %sine = call afn float @air.sincos.f32(float %value, ptr %cosine)
  %fraction = call float @air.frexp.f32(float %sine, ptr %cosine)
  %old = atomicrmw fadd ptr addrspace(1) %out, float %fraction monotonic
  %count = zext i1 %was.odd to i32
  %pair = cmpxchg ptr addrspace(3) @tile, i32 %count, i32 %id syncscope("workgroup") monotonic monotonic
  %wide = zext i32 %id to i64
  %ignored = atomicrmw umax ptr addrspace(1) %out, i64 %wide monotonic
  call void @air.wg.barrier(i32 3, i32 1)
  %halves = call <2 x half> @air.load.device_coherent.v2f16.p1v2f16(ptr addrspace(1) %out)
  store <2 x half> %halves, ptr addrspace(1) %out, align 2
  ret void
}

define void @numbers(ptr addrspace(1) %out, i32 %id) {
  %v = load <4 x i32>, ptr addrspace(1) %out
  %a = add nuw <4 x i32> %v, <i32 1, i32 poison, i32 -3, i32 4>
  %b = insertelement <4 x i32> %a, i32 %id, i32 %id
  %c = shufflevector <4 x i32> %b, <4 x i32> %v, <3 x i32> <i32 7, i32 poison, i32 0>
  %d = ashr exact <3 x i32> %c, splat (i32 2)
  %less = icmp slt <3 x i32> %d, zeroinitializer
  %e = select <3 x i1> %less, <3 x i32> %c, <3 x i32> %d
  %f = sitofp <3 x i32> %e to <3 x float>
  %g = fmul reassoc nsz <3 x float> %f, <float 0.5, float -2.0, float 3.0>
  %h = fneg ninf <3 x float> %g
  %i = fptrunc <3 x float> %h to <3 x half>
  store volatile <3 x half> %i, ptr addrspace(1) %out
  %j = extractelement <3 x half> %i, i64 2
  %k = fpext half %j to float
  %l = uitofp i32 %id to float
  %m = fdiv arcp contract float %k, %l
  %n = fsub fast float %m, %l
  %above = fcmp nnan ugt float %n, %k
  %o = select nsz i1 %above, float %n, float %l
  %p = fptoui float %o to i32
  %q = fptosi float %m to i32
  %r = freeze i32 %p
  %s = udiv exact i32 %r, %id
  %t = sdiv i32 %s, %q
  %u = urem i32 %t, %id
  %w = srem i32 %u, %q
  %x = mul nuw nsw i32 %w, %r
  %y = lshr i32 %x, %id
  %z = xor i32 %y, %s
  %both = and i32 %z, %t
  %either = or disjoint i32 %both, %u
  %halves = bitcast i32 %either to <2 x i16>
  %low = extractelement <2 x i16> %halves, i32 0
  %doubled = call fastcc signext i16 @twice(i16 zeroext %low)
  %address = ptrtoint ptr addrspace(1) %out to i64
  %aligned = and i64 %address, -4
  %word = inttoptr i64 %aligned to ptr addrspace(1)
  store i16 %doubled, ptr addrspace(1) %word
  %fields = getelementptr %Pair, ptr addrspace(1) %out, <2 x i16> %halves, <2 x i32> splat (i32 1)
  store volatile <2 x ptr addrspace(1)> %fields, ptr addrspace(1) %out
  store volatile <2 x ptr addrspace(2)> <ptr addrspace(2) @text, ptr addrspace(2) null>, ptr addrspace(1) %out
  ret void
}

define void @"two words"() {
  ret void
}

declare void @air.wg.barrier(i32, i32)
declare float @air.sincos.f32(float, ptr)
declare !arg_eltypes !5 float @air.frexp.f32(float, ptr)
declare <2 x half> @air.load.device_coherent.v2f16.p1v2f16(ptr addrspace(1))

!air.kernel = !{!10, !11, !12, !13, !14}
!air.cycle = !{!8}
!llvm.module.flags = !{!6}
!0 = !{}
!1 = !{!2, !3}
!2 = !{i32 0, !"air.buffer", !"air.location_index", i32 0, i32 1, !"air.read_write", !"air.address_space", i32 1}
!3 = !{i32 1, !"air.thread_position_in_grid", !"air.arg_type_name", !"uint"}
!4 = !{i32 0, i32 -1}
!5 = !{i32 1, i32 0}
!6 = !{i32 8, !"PIC Level", i32 2}
!7 = !{!"air.max_work_group_size", i32 64}
!8 = distinct !{!8, null, float 1.0, !{i32 1}}
!10 = !{ptr @constants, !0, !1}
!11 = !{ptr @control, !0, !1, !7}
!12 = !{ptr @memory, !0, !1}
!13 = !{ptr @numbers, !0, !1}
!14 = !{ptr @"two words", !0, !0}
