//! Writes each op as inline PTX: LLVM 22 drops the ordering and scope of a native `atomicrmw`.

use crate::atomics::VOLATILE_MARK;
use mlir_atomics_conversions::setup::{TargetOp, TargetOpKind};
use mlir_atomics_dialects::{
    RmwKind::{self, *},
    internal,
};
use mlir_atomics_ir::{Builder, Predicate, Type, Value, ValueType};
use mlir_atomics_llvm::lower::llvm_fence;

pub fn lower(b: &Builder, target_op: &TargetOp) -> Vec<Value> {
    let (ty, kind) = (target_op.ty, target_op.kind);
    let mut qualifiers = format!("{}.{}", target_op.word("order"), target_op.word("scope"));
    qualifiers += match target_op.word("space").as_str() {
        "global" => ".global",
        "shared" => ".shared",
        "shared_cluster" => ".shared::cluster",
        _ => "",
    };
    let bits = ty.stored_bits();
    let opcode = match kind {
        TargetOpKind::Fence if target_op.op.has("compiler_only") => {
            return b.inline_asm("", "~{memory}", &[], None);
        }
        // LLVM knows whether the module's PTX version has the one-way fences, which came with 8.6.
        TargetOpKind::Fence
            if matches!(target_op.word("order").as_str(), "acquire" | "release") =>
        {
            llvm_fence(
                b,
                &target_op.word("order"),
                sync_scope(&target_op.word("scope")),
            );
            return Vec::new();
        }
        TargetOpKind::Fence => {
            return b.inline_asm(&format!("fence.{qualifiers};"), "~{memory}", &[], None);
        }
        TargetOpKind::Load => format!("ld.{qualifiers}.b{bits}"),
        TargetOpKind::Store => format!("st.{qualifiers}.b{bits}"),
        TargetOpKind::Cmpxchg => format!("atom.{qualifiers}.cas.b{bits}"),
        TargetOpKind::Rmw(kind) if stays_red(target_op) => {
            format!("red.{qualifiers}.{}", operation(kind, ty))
        }
        // ptxas makes it a `red` where that is safe.
        TargetOpKind::Rmw(kind) => format!("atom.{qualifiers}.{}", operation(kind, ty)),
    };

    let registers = Registers::of(b, ty, kind);
    let has_result = kind != TargetOpKind::Store && !stays_red(target_op);
    let mut operands = Operands::default();
    if has_result {
        operands.add(
            &format!("={}", registers.constraint()),
            registers.count,
            false,
        );
    }
    operands.add("l", 1, true);
    let mut inputs = vec![keep_lanes_apart(b, target_op)];
    for &value in &target_op.operands[1..] {
        operands.add(registers.constraint(), registers.count, false);
        inputs.extend(registers.scatter(b, value));
    }
    let mut text = format!("{opcode} {};", operands.texts.join(", "));
    if target_op.op.has("is_volatile") {
        text += VOLATILE_MARK;
    }
    let constraints = format!("{},~{{memory}}", operands.constraints.join(","));
    let output = b.inline_asm(
        &text,
        &constraints,
        &inputs,
        has_result.then(|| registers.output()),
    );

    let mut results: Vec<Value> = output
        .iter()
        .map(|&output| registers.gather(b, output))
        .collect();
    if kind == TargetOpKind::Cmpxchg {
        results.push(b.comparison(
            "llvm.icmp",
            Predicate::Eq as i64,
            results[0],
            target_op.operands[1],
        ));
    }
    results
}

/// Whether it was imported from a `red`, and can still be one. In a kernel with a fence, an `atom`
/// would wait for its result.
fn stays_red(target_op: &TargetOp) -> bool {
    matches!(target_op.kind, TargetOpKind::Rmw(kind) if kind != Xchg)
        && matches!(target_op.word("order").as_str(), "relaxed" | "release")
        && target_op.op.has(internal::WRITE_ONLY)
        && target_op.op.is_unused()
}

/// The address. ptxas merges the lanes' RMWs whenever it sees that they share one, and `atom` cannot
/// be marked volatile. So a volatile one adds a zero that ptxas takes to differ by lane.
fn keep_lanes_apart(b: &Builder, target_op: &TargetOp) -> Value {
    let address = target_op.operands[0];
    if !matches!(target_op.kind, TargetOpKind::Rmw(_)) || !target_op.op.has("is_volatile") {
        return address;
    }
    let int = |bits| b.context().int_type(bits);
    let mask = |name| b.intrinsic(name, &[], Some(int(32)))[0];
    let zero = b.binary(
        "llvm.and",
        mask("llvm.nvvm.read.ptx.sreg.lanemask.eq"),
        mask("llvm.nvvm.read.ptx.sreg.lanemask.lt"),
    );
    b.offset_pointer(address, int(8), zero)
}

/// LLVM's name for a PTX scope.
fn sync_scope(scope: &str) -> &'static str {
    match scope {
        "cta" => "block",
        "cluster" => "cluster",
        "gpu" => "device",
        _ => "system",
    }
}

fn operation(kind: RmwKind, ty: ValueType) -> String {
    let (bits, element) = (ty.stored_bits(), ty.element);
    let vector = if bits > 32 && ty.lanes() > 1 {
        format!("v{}.", bits / 32)
    } else {
        String::new()
    };
    match kind {
        Xchg => format!("exch.b{bits}"),
        Add => format!("add.u{bits}"),
        Min | Max => format!("{kind}.s{bits}"),
        Umin | Umax => format!("{}.u{bits}", &kind.name()[1..]),
        UincWrap => "inc.u32".into(),
        UdecWrap => "dec.u32".into(),
        Fadd if element.bits() > 16 => format!("add.{vector}{element}"),
        Fadd if ty.lanes() > 1 => format!("add.noftz.{vector}{element}x2"),
        Fadd => format!("add.noftz.{element}"),
        Fmin | Fmax | Fminimum | Fmaximum => {
            let name = &kind.name()[1..4];
            match ty.lanes() {
                2 => format!("{name}.noftz.v2.{element}"),
                _ => format!("{name}.noftz.{vector}{element}x2"),
            }
        }
        _ => format!("{kind}.b{bits}"),
    }
}

#[derive(Default)]
struct Operands {
    texts: Vec<String>,
    constraints: Vec<String>,
}

impl Operands {
    fn add(&mut self, constraint: &str, registers: u32, is_address: bool) {
        let first = self.constraints.len();
        self.constraints
            .extend((0..registers).map(|_| constraint.into()));
        let names: Vec<String> = (first..self.constraints.len())
            .map(|n| format!("${n}"))
            .collect();
        self.texts.push(match (is_address, names.join(", ")) {
            (true, name) => format!("[{name}]"),
            (_, names) if registers > 1 => format!("{{{names}}}"),
            (_, name) => name,
        });
    }
}

/// The untyped registers that hold a value: one, or one for each word or half of a vector.
struct Registers {
    value: Type,
    register: Type,
    count: u32,
    is_byte: bool,
}

impl Registers {
    fn of(b: &Builder, ty: ValueType, kind: TargetOpKind) -> Self {
        let bits = ty.stored_bits();
        let count = match (ty.lanes(), kind) {
            (1, _) => 1,
            // These exist only on two or more registers.
            (2, TargetOpKind::Rmw(Fmin | Fmax | Fminimum | Fmaximum)) => 2,
            _ => bits / 32,
        };
        let register = b.context().int_type((bits / count).max(16));
        Self {
            value: b.context().value_type(ty),
            register,
            count,
            is_byte: bits == 8,
        }
    }

    fn constraint(&self) -> &'static str {
        match self.register.int_width() {
            Some(16) => "h",
            Some(32) => "r",
            Some(64) => "l",
            _ => "q",
        }
    }

    fn output(&self) -> Type {
        match self.count {
            1 => self.register,
            count => self
                .register
                .context()
                .struct_type(&vec![self.register; count as usize]),
        }
    }

    fn scatter(&self, b: &Builder, value: Value) -> Vec<Value> {
        if self.count == 1 {
            return vec![b.cast(
                if self.is_byte {
                    "llvm.zext"
                } else {
                    "llvm.bitcast"
                },
                value,
                self.register,
            )];
        }
        let words = b.cast("llvm.bitcast", value, self.register.vector(self.count));
        let word = |index: u32| {
            let operands = [words, b.llvm_constant(self.register, index.into())];
            b.op("llvm.extractelement")
                .operands(&operands)
                .value(self.register)
        };
        (0..self.count).map(word).collect()
    }

    fn gather(&self, b: &Builder, output: Value) -> Value {
        if self.count == 1 {
            return b.cast(
                if self.is_byte {
                    "llvm.trunc"
                } else {
                    "llvm.bitcast"
                },
                output,
                self.value,
            );
        }
        let ty = self.register.vector(self.count);
        let words = (0..self.count).fold(b.op("llvm.mlir.poison").value(ty), |words, index| {
            let word = b.field(output, &[index.into()], self.register);
            let operands = [words, word, b.llvm_constant(self.register, index.into())];
            b.op("llvm.insertelement").operands(&operands).value(ty)
        });
        b.cast("llvm.bitcast", words, self.value)
    }
}
