// As loops.c.

// add: mem.rmw add relaxed
func.func @add(%p: !llvm.ptr, %v: i32) -> i32 {
  %first = mem.load relaxed system %p : !llvm.ptr -> i32
  %old = scf.while (%guess = %first) : (i32) -> i32 {
    %true = arith.constant true
    %new = arith.addi %guess, %v : i32
    %found, %ok = mem.cmpxchg weak relaxed relaxed system %guess, %new, %p : !llvm.ptr -> i32
    %again = arith.xori %ok, %true : i1
    scf.condition(%again) %found : i32
  } do {
  ^bb0(%found: i32):
    scf.yield %found : i32
  }
  return %old : i32
}

// tests_first: mem.rmw sub acquire
func.func @tests_first(%p: !llvm.ptr, %v: i32) -> i32 {
  %true = arith.constant true
  %first = llvm.load %p : !llvm.ptr -> i32
  %old = scf.while (%guess = %first, %again = %true) : (i32, i1) -> i32 {
    scf.condition(%again) %guess : i32
  } do {
  ^bb0(%guess: i32):
    %new = arith.subi %guess, %v : i32
    %pair = llvm.cmpxchg %p, %guess, %new acquire monotonic : !llvm.ptr, i32
    %found = llvm.extractvalue %pair[0] : !llvm.struct<(i32, i1)>
    %differs = arith.cmpi ne, %found, %guess : i32
    scf.yield %found, %differs : i32, i1
  }
  return %old : i32
}

// stops_early: mem.yield %{{.*}} if
func.func @stops_early(%p: !llvm.ptr, %v: i32) -> i32 {
  %false = arith.constant false
  %limit = arith.constant 30000 : i32
  %first = mem.load relaxed system %p : !llvm.ptr -> i32
  %old = scf.while (%guess = %first) : (i32) -> i32 {
    %fits = arith.cmpi ult, %guess, %limit : i32
    %again, %seen = scf.if %fits -> (i1, i32) {
      %new = arith.addi %guess, %v : i32
      %found, %ok = mem.cmpxchg relaxed relaxed system %guess, %new, %p : !llvm.ptr -> i32
      %failed = arith.cmpi eq, %ok, %false : i1
      scf.yield %failed, %found : i1, i32
    } else {
      scf.yield %false, %guess : i1, i32
    }
    scf.condition(%again) %seen : i32
  } do {
  ^bb0(%seen: i32):
    scf.yield %seen : i32
  }
  return %old : i32
}

// branches: mem.update relaxed
func.func @branches(%p: !llvm.ptr, %v: i32) -> i32 {
  %zero = arith.constant 0 : i32
  cf.br ^try(%zero : i32)
^try(%guess: i32):
  %is_odd = arith.trunci %guess : i32 to i1
  cf.cond_br %is_odd, ^odd, ^write(%v : i32)
^odd:
  %twice = arith.addi %v, %v : i32
  cf.br ^write(%twice : i32)
^write(%step: i32):
  %new = arith.addi %guess, %step : i32
  %found, %ok = mem.cmpxchg relaxed relaxed system %guess, %new, %p : !llvm.ptr -> i32
  cf.cond_br %ok, ^done, ^try(%found : i32)
^done:
  return %new : i32
}

// adds_floats: mem.rmw fadd relaxed
func.func @adds_floats(%p: !llvm.ptr, %v: i32) -> i32 {
  %operand = arith.uitofp %v : i32 to f32
  %first = mem.load relaxed system %p : !llvm.ptr -> f32
  cf.br ^try(%first : f32)
^try(%guess: f32):
  %sum = arith.addf %guess, %operand : f32
  %expected = arith.bitcast %guess : f32 to i32
  %new = arith.bitcast %sum : f32 to i32
  %found, %ok = mem.cmpxchg relaxed relaxed system %expected, %new, %p : !llvm.ptr -> i32
  %next = arith.bitcast %found : i32 to f32
  cf.cond_br %ok, ^done, ^try(%next : f32)
^done:
  return %found : i32
}

// goes_round_again: stays
func.func @goes_round_again(%p: !llvm.ptr, %v: i32) -> i32 {
  %first = mem.load relaxed system %p : !llvm.ptr -> i32
  cf.br ^try(%first : i32)
^try(%guess: i32):
  %new = arith.addi %guess, %v : i32
  %found, %ok = mem.cmpxchg relaxed relaxed system %guess, %new, %p : !llvm.ptr -> i32
  cf.cond_br %ok, ^try(%found : i32), ^done
^done:
  return %found : i32
}

// stops_at_wider_scope: stays, as its accesses have different scopes
func.func @stops_at_wider_scope(%p: !llvm.ptr, %v: i32) -> i32 {
  %first = mem.load acquire system %p : !llvm.ptr -> i32
  cf.br ^test(%first : i32)
^test(%guess: i32):
  %is_less = arith.cmpi ult, %guess, %v : i32
  cf.cond_br %is_less, ^try, ^done
^try:
  %found, %ok = mem.cmpxchg acquire acquire workgroup %guess, %v, %p : !llvm.ptr -> i32
  cf.cond_br %ok, ^done, ^test(%found : i32)
^done:
  return %guess : i32
}

// stops_on_guess: stays, as it may stop on a guess that was not loaded just before
func.func @stops_on_guess(%p: !llvm.ptr, %v: i32) -> i32 {
  %zero = arith.constant 0 : i32
  cf.br ^test(%zero : i32)
^test(%guess: i32):
  %is_less = arith.cmpi ult, %guess, %v : i32
  cf.cond_br %is_less, ^try, ^done
^try:
  %found, %ok = mem.cmpxchg relaxed relaxed system %guess, %v, %p : !llvm.ptr -> i32
  cf.cond_br %ok, ^done, ^test(%found : i32)
^done:
  return %guess : i32
}
