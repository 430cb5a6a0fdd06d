//! Atomics in a vendor's own spelling: inline assembly, intrinsics and ops.

use super::pair;
use crate::{
    analysis::{
        AtomicReader, CallInput, Callee, Guard, Origins, Source, Symbols, VendorAddress,
        VendorAtomic, VendorCall, Vendors, callee_name, has_body,
    },
    plan::{Action, Planner},
    setup::{ResolvedTarget, Settings, Targets},
};
use mlir_atomics_dialects::{
    Query, Scope,
    views::{Address, MemAccess},
};
use mlir_atomics_ir::{Attr, Builder, Op, Predicate, Reported, Type, Value};

/// One that cannot be imported exactly stays as it is.
pub fn import_all(root: Op, settings: &Settings, targets: &mut Targets) -> Result<(), Reported> {
    let (vendors, symbols) = (settings.registry.vendors(), Symbols::default());
    let find = |op| {
        let callee = callee_of(op, &vendors, &symbols)?;
        Some((vendors.atomic_reader(&callee)?, callee))
    };
    for op in targets.ops(root, |op| find(op).is_some())? {
        let Some((reader, callee)) = find(op) else {
            continue;
        };
        let target = targets.name(op)?.map(|_| targets.of(op)).transpose()?;
        match read(op, reader, &callee, target.as_deref()) {
            Ok(atomic) => op.replace_with(&import(&Builder::before(op), op, &atomic)),
            Err(reason) if settings.reports_unread_atomics() => {
                op.location().emit_warning(&callee.left_alone(&reason))
            }
            Err(_) => {}
        }
    }
    Ok(())
}

pub fn callee_of(op: Op, vendors: &Vendors, symbols: &Symbols) -> Option<Callee> {
    match op.name() {
        "llvm.inline_asm" => Some(Callee::Assembly {
            text: op.string_attr("asm_string")?,
            constraints: op.string_attr("constraints")?,
        }),
        "llvm.call_intrinsic" => op.string_attr("intrin").map(Callee::Named),
        "llvm.call" | "func.call" if symbols.callee(op).is_some_and(has_body) => None,
        "llvm.call" | "func.call" => callee_name(op).map(Callee::Named),
        _ if matches!(op.dialect(), "llvm" | "arith" | "scf" | "mem") => None,
        name => (vendors.iter())
            .find_map(|vendor| (vendor.atomics.assembly_of)(op))
            .or_else(|| Some(Callee::Named(name.into()))),
    }
}

/// The types of the op's results, or of the fields of its one struct.
fn output_types(op: Op) -> Vec<Type> {
    match op.results()[..] {
        // MLIR's importer gives assembly a result even if it has none.
        [only] if op.is_unused() && only.ty() == op.context().parse_type("!llvm.void") => {
            Vec::new()
        }
        [only] if !only.ty().fields().is_empty() => only.ty().fields(),
        ref results => Vec::from_iter(results.iter().map(|result| result.ty())),
    }
}

fn signed_constant(value: Value) -> Option<i64> {
    let spare = 64u32.checked_sub(value.ty().int_width()?)?;
    Some(value.constant()?.as_int()?.checked_shl(spare)? >> spare)
}

fn read(
    op: Op,
    reader: &AtomicReader,
    callee: &Callee,
    target: Option<&ResolvedTarget>,
) -> Result<VendorAtomic, String> {
    let input = |value: Value| CallInput {
        ty: value.ty().value_type().ok(),
        constant: signed_constant(value),
    };
    let mut atomic = (reader.read)(&VendorCall {
        callee,
        inputs: op.operands().into_iter().map(input).collect(),
        outputs: Vec::from_iter(output_types(op).iter().map(|ty| ty.value_type().ok())),
    })?;
    let Some(ResolvedTarget { planner, lowering }) = target else {
        return match atomic.encoded_scope {
            None | Some((_, 0)) => Ok(atomic),
            Some(_) => Err("its scope depends on the chip, and there is no target".into()),
        };
    };
    if !(lowering.family().vendor.atomics.looks_atomic)(callee) {
        return Err(format!("it is not for {lowering}"));
    }

    let space = *atomic.address.spaces.last().expect("it names a space");
    let query = Query {
        space: planner.space(op.context().pointer_type(space), Origins::default())?,
        promises: atomic.query.promises,
        ..planner.complete(atomic.query)
    };
    let scope = match atomic.encoded_scope {
        Some(encoding) => decode_scope(planner, query, encoding)?,
        None => query.scope,
    };
    // Its author chose one instruction, so nothing less will do.
    let query = Query { scope, ..query };
    if !matches!(planner.rule(query).action, Action::Native | Action::Looping) {
        return Err(format!(
            "a {query} would not stay that instruction on {lowering}"
        ));
    }
    atomic.query.scope = scope;
    Ok(atomic)
}

/// The widest scope that the mapping table gives this encoding.
fn decode_scope(
    planner: &Planner,
    query: Query,
    (key, bits): (&str, i64),
) -> Result<Scope, String> {
    let has_encoding = |&scope: &Scope| {
        planner.sequence(Query { scope, ..query }).is_ok_and(|it| {
            (it.encodings.get(key)).map_or(bits == 0, |value| value.parse() == Ok(bits))
        })
    };
    let scope = Scope::ALL.iter().copied().filter(has_encoding).max();
    scope.ok_or_else(|| format!("its {key} bits, {bits:#x}, say more than a scope"))
}

fn import(b: &Builder, op: Op, atomic: &VendorAtomic) -> Vec<Value> {
    let (ty, pieces) = (atomic.query.ty, atomic.pieces);
    let whole = b.context().value_type(ty);
    let piece = match ty.lanes() {
        _ if pieces == 1 => whole,
        lanes if lanes == pieces => whole.element(),
        _ => b.context().int_type(ty.stored_bits() / pieces),
    };
    let operand = |sources: &Vec<Source>| {
        let values = Vec::from_iter(sources.iter().map(|&it| value_of(b, op, it, piece)));
        join(b, &values, whole)
    };
    let access = MemAccess {
        query: atomic.query,
        address: Address::at(address(b, op, &atomic.address)),
        mask: atomic.guard.and_then(|guard| mask(b, op, guard)),
        operands: atomic.operands.iter().map(operand).collect(),
        alignment: None,
    };
    let imported = access.build(b);
    if op.is_unused() {
        return Vec::new();
    }

    let old = split(b, imported.result(0), piece, pieces);
    let outputs = atomic.outputs.iter().zip(output_types(op));
    let outputs = Vec::from_iter(outputs.map(|(output, ty)| {
        let found = reinterpret(b, old[output.piece as usize], ty);
        match access.mask {
            // A false mask gives zeros by itself.
            Some(mask) if output.otherwise != Source::Constant(0) => {
                let operands = [mask, found, value_of(b, op, output.otherwise, ty)];
                b.op("llvm.select").operands(&operands).value(ty)
            }
            _ => found,
        }
    }));
    match op.result(0).ty() == outputs[0].ty() {
        true => outputs,
        false => pair(b, op.result(0), &outputs),
    }
}

fn address(b: &Builder, op: Op, address: &VendorAddress) -> Value {
    let context = b.context();
    let cast = |value: Value, &space: &u32| {
        let ty = context.pointer_type(space);
        match value.ty().pointer_space() {
            Some(_) => b.cast("llvm.addrspacecast", value, ty),
            None => reinterpret(b, value, ty),
        }
    };
    let base = address.spaces.iter().fold(op.operand(address.base), cast);
    let offset = match address.offset {
        Source::Constant(0) => return base,
        Source::Constant(bytes) => b.llvm_constant(context.int_type(64), bytes),
        Source::Input(input) => op.operand(input),
    };
    b.offset_pointer(base, context.int_type(8), offset)
}

/// `None` if it always holds.
fn mask(b: &Builder, op: Op, guard: Guard) -> Option<Value> {
    let value = op.operand(guard.input);
    let constant = value.constant().and_then(Attr::as_bits);
    if constant.is_some_and(|bits| (bits == guard.bits) == guard.if_equal) {
        return None;
    }
    if value.ty().int_width() == Some(1) && (guard.bits == 1) == guard.if_equal {
        return Some(value);
    }
    let predicate = match guard.if_equal {
        true => Predicate::Eq,
        false => Predicate::Ne,
    };
    let bits = b.llvm_constant(value.ty(), guard.bits);
    Some(b.comparison("llvm.icmp", predicate as i64, value, bits))
}

fn value_of(b: &Builder, op: Op, source: Source, ty: Type) -> Value {
    let value = match source {
        Source::Input(input) => op.operand(input),
        Source::Constant(bits) if ty.float().is_some() => b.llvm_constant(ty, bits),
        Source::Constant(bits) => b.llvm_constant(as_integer(ty), bits),
    };
    reinterpret(b, value, ty)
}

fn as_integer(ty: Type) -> Type {
    let own = ty.value_type().expect("the reader has seen its size");
    ty.context().int_type(own.stored_bits())
}

/// The same bits as another type.
fn reinterpret(b: &Builder, mut value: Value, ty: Type) -> Value {
    if value.ty() != ty && value.ty().pointer_space().is_some() {
        value = b.cast("llvm.ptrtoint", value, as_integer(value.ty()));
    }
    if value.ty() == ty || ty.pointer_space().is_none() {
        return b.cast("llvm.bitcast", value, ty);
    }
    let bits = b.cast("llvm.bitcast", value, as_integer(value.ty()));
    b.cast("llvm.inttoptr", bits, ty)
}

fn position(b: &Builder, index: u32) -> Value {
    b.llvm_constant(b.context().int_type(32), index.into())
}

fn join(b: &Builder, pieces: &[Value], whole: Type) -> Value {
    if let [only] = pieces {
        return *only;
    }
    let ty = pieces[0].ty().vector(pieces.len() as u32);
    let insert = |vector, (index, &piece)| {
        let operands = [vector, piece, position(b, index)];
        b.op("llvm.insertelement").operands(&operands).value(ty)
    };
    let empty = b.op("llvm.mlir.poison").value(ty);
    reinterpret(b, (0..).zip(pieces).fold(empty, insert), whole)
}

fn split(b: &Builder, whole: Value, piece: Type, count: u32) -> Vec<Value> {
    if count == 1 {
        return vec![whole];
    }
    let vector = reinterpret(b, whole, piece.vector(count));
    let extract = |index| {
        let operands = [vector, position(b, index)];
        b.op("llvm.extractelement").operands(&operands).value(piece)
    };
    (0..count).map(extract).collect()
}
