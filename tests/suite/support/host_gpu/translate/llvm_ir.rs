//! The same for the final LLVM IR of AMDGPU, and of NVPTX, in which atomics are inline PTX.

use super::{
    super::calls::{Call, Meeting},
    PRELUDE, Translation, from_word, parameter,
};
use crate::support::differential::ROUND_TO_BF16;
use mlir_atomics_dialects::{
    Operation, Ordering, Query,
    RmwKind::*,
    views::{Address, MemAccess},
};
use mlir_atomics_ir::{Attr, Builder, Op, Predicate, Value};

/// Intrinsics take this name before MLIR reads them, so that they all stay calls.
const RENAMED: &str = "host_gpu.";
const MASKED_LOAD: &str = "mov.u32 $0, 0x0;\n\t@$2 ld.global.b32 { $0 }, [ $1 + 0 ];";
const WORKGROUP_SPACE: i64 = 3;
/// The size of an array whose size a launch would choose.
const DYNAMIC_WORKGROUP_BYTES: usize = 4096;

impl Translation {
    /// Makes the text one that `of_llvm_ir` takes, once it is imported.
    pub fn prepare_llvm_ir(text: &str) -> String {
        let for_target = regex::Regex::new(
            r#"(?m)^target .*|^@llvm.compiler.used .*|"target-\w+"="[^"]*"|syncscope\("\w+"\)| immarg\b"#,
        );
        let text = for_target.unwrap().replace_all(text, "");
        (text.replace("@llvm.nvvm.", &format!("@{RENAMED}")))
            .replace("@llvm.amdgcn.", &format!("@{RENAMED}amdgcn."))
    }

    pub fn of_llvm_ir(root: Op) -> Self {
        let mut translation = Self::default();
        let is_shared = |op: &Op| op.int_attr("addr_space") == Some(WORKGROUP_SPACE);
        for variable in Vec::from_iter(root.children().filter(is_shared)) {
            let ty = variable
                .attr("global_type")
                .and_then(Attr::as_type)
                .unwrap();
            let (name, number) = (
                variable.string_attr("sym_name"),
                translation.workgroup_bytes.len(),
            );
            translation.workgroup_globals.insert(name.unwrap(), number);
            let bytes = match ty.size_and_alignment(root).0 {
                0 => DYNAMIC_WORKGROUP_BYTES,
                bytes => bytes as usize,
            };
            translation.workgroup_bytes.push(bytes);
            variable.erase();
        }
        for op in root.collect(|op| op != root) {
            translation.rewrite_llvm(op);
        }
        let text = root.to_string();
        let (members, end) = text.split_at(text.rfind("\n}").unwrap());
        translation.source = format!("{members}{PRELUDE}{ROUND_TO_BF16}{end}");
        translation
    }

    fn rewrite_llvm(&mut self, op: Op) {
        let (b, symbol) = (&Builder::before(op), |name| op.attr(name)?.as_symbol());
        if let Some(name) =
            symbol("callee").and_then(|it| Some(it.strip_prefix(RENAMED)?.to_owned()))
        {
            match name.strip_prefix("amdgcn.") {
                Some(name) => self.rewrite_wave_intrinsic(b, op, name),
                None => self.rewrite_intrinsic(b, op, &name),
            }
        } else if matches!(op.name(), "llvm.cmpxchg" | "llvm.atomicrmw") {
            self.announce_update(b, op);
        } else if let Some(text) = op.string_attr("asm_string") {
            self.rewrite_assembly(b, op, &text);
        } else if let Some(&number) =
            symbol("global_name").and_then(|it| self.workgroup_globals.get(&it))
        {
            let address = self.call(b, op, Call::Workgroup(number), &[]);
            op.replace_with(&[from_word(b, address, op.result(0).ty())]);
        } else if (op.attr("CConv")).is_some_and(|it| it.to_string().contains("_kernel")) {
            self.rewrite_function(op);
        }
    }

    fn rewrite_intrinsic(&mut self, b: &Builder, op: Op, name: &str) {
        match Vec::from_iter(name.split('.'))[..] {
            ["shfl", "sync", mode @ ("bfly" | "down"), _] => return self.shuffle(b, op, mode),
            ["redux", "sync", kind] => return self.reduce_warp(b, op, kind),
            _ => {}
        }
        let (call, mut operands) = (intrinsic(name), op.operands());
        // A lane op names the whole warp first.
        if matches!(call, Call::Meet(_)) && !operands.is_empty() {
            operands.remove(0);
        }
        let axis = [".x", ".y", ".z"].iter().position(|it| name.ends_with(it));
        operands.extend(axis.map(|axis| b.int(64, axis as u128)));
        let mut words = vec![self.call(b, op, call, &operands)];
        if call == Call::Meet(Meeting::ShuffleUpFrom) {
            words.push(self.call(b, op, Call::ShuffleCounts, &operands));
        }
        replace(b, op, &words);
    }

    /// In a whole warp that is not split into segments. A lane past the clamp reads its own value.
    fn shuffle(&mut self, b: &Builder, op: Op, mode: &str) {
        let (value, offset, clamp) = (op.operand(1), op.operand(2), op.operand(3));
        let lane = b.trunc(self.call(b, op, Call::LaneId, &[]), offset.ty());
        let offset = b.and(offset, b.int(32, 31));
        let other = match mode {
            "bfly" => b.xor(lane, offset),
            _ => b.add(lane, offset),
        };
        let is_inside = b.compare(Predicate::Ule, other, clamp);
        let operands = [value, b.select(is_inside, other, lane)];
        let read = self.call(b, op, Call::Meet(Meeting::Shuffle), &operands);
        replace(b, op, &[read, b.zext(is_inside, read.ty())]);
    }

    /// In a whole warp.
    fn reduce_warp(&mut self, b: &Builder, op: Op, kind: &str) {
        let name = match kind {
            "min" | "max" => format!("arith.{kind}si"),
            "umin" | "umax" => format!("arith.{}ui", &kind[1..]),
            _ => format!("arith.{kind}i"),
        };
        let (lane, mut value) = (self.call(b, op, Call::LaneId, &[]), op.operand(0));
        for distance in [1, 2, 4, 8, 16] {
            let operands = [value, b.xor(lane, b.int(64, distance))];
            let other = self.call(b, op, Call::Meet(Meeting::Shuffle), &operands);
            value = b.binary(&name, value, b.trunc(other, value.ty()));
        }
        op.replace_with(&[value]);
    }

    fn rewrite_assembly(&mut self, b: &Builder, op: Op, text: &str) {
        let (operands, word) = (op.operands(), b.context().int_type(32));
        // Each atomic here is already ordered with all else.
        if text.is_empty() || text.starts_with("s_waitcnt ") {
            return op.replace_with(&operands);
        } else if text == "mov.u32 $0, %ctaid.x;" {
            return self.rewrite_intrinsic(b, op, "read.ptx.sreg.ctaid.x");
        } else if text == MASKED_LOAD {
            let load = |b: &Builder| vec![b.op("llvm.load").operands(&operands[..1]).value(word)];
            return op.replace_with(&b.if_else(operands[1], load, |b, _| vec![b.int(32, 0)]));
        }
        let base = match operands[0].ty().pointer_space() {
            Some(_) => operands[0],
            None => from_word(b, operands[0], b.context().pointer_type(0)),
        };
        let words = Vec::from_iter(text.split(' ').next().unwrap().split('.'));
        let (operation, suffix) = (operation(&words), words[words.len() - 1]);
        let result = op.result(0).ty();
        let register = result.fields().first().copied().unwrap_or(result);
        let ty = match suffix.strip_suffix("x2") {
            Some(half) => b.context().parse_type(half).vector(2),
            None if suffix.contains('f') => b.context().parse_type(suffix),
            None => b.context().int_type(suffix[1..].parse().unwrap()),
        };
        let bits = b.context().int_type(ty.value_type().unwrap().stored_bits());
        // A vector is updated one register at a time.
        let count = result.fields().len().max(1);
        let mut olds = Vec::new();
        for (place, values) in (0..count).map(|n| (n, operands[1..].iter().skip(n).step_by(count)))
        {
            let typed = |&value: &Value| b.cast("llvm.bitcast", b.trunc(value, bits), ty);
            let access = MemAccess {
                query: Query {
                    ordering: Ordering::SeqCst,
                    per_element: ty.is_vector(),
                    ..Query::new(operation, ty.value_type().unwrap())
                },
                address: Address::at(b.offset_pointer(base, register, b.int(32, place as u128))),
                mask: None,
                operands: values.map(typed).collect(),
                alignment: None,
            };
            let atomic = access.build(b);
            self.rewrite(atomic);
            let old = b.cast("llvm.bitcast", atomic.result(0), bits);
            olds.push(b.zext(old, b.context().int_type(64)));
        }
        replace(b, op, &olds);
    }

    fn rewrite_function(&mut self, kernel: Op) {
        let (name, entry) = (
            kernel.string_attr("sym_name").unwrap(),
            kernel.region(0).entry().unwrap(),
        );
        let (b, arguments) = (
            &Builder::at_start(entry, kernel.location()),
            entry.arguments(),
        );
        let parameters = arguments.iter().map(|it| parameter(it.ty(), kernel));
        self.kernels.insert(name, parameters.collect());
        let passed = (arguments.iter().enumerate()).map(|(index, it)| {
            from_word(b, self.call(b, kernel, Call::Argument(index), &[]), it.ty())
        });
        entry.bind_arguments(&Vec::from_iter(passed));
        let ty = b.context().llvm_function_type(&[], None);
        kernel.set_attr("function_type", Attr::of_type(ty));
        kernel.set_attr("CConv", b.context().parse_attr("#llvm.cconv<ccc>"));
        for name in ["arg_attrs", "memory_effects"] {
            kernel.remove_attr(name);
        }
    }
}

/// Replaces an op whose result is a number, or a struct of them, by the low bits of 64-bit words.
fn replace(b: &Builder, op: Op, words: &[Value]) {
    let value = |result: Value| match &result.ty().fields()[..] {
        [] => from_word(b, words[0], result.ty()),
        fields => {
            let empty = b.op("llvm.mlir.poison").value(result.ty());
            (0..fields.len()).fold(empty, |whole, at| {
                let field = from_word(b, words[at], fields[at]);
                let insert = b.op("llvm.insertvalue").operands(&[whole, field]);
                (insert.attr("position", b.context().i64_array_attr(&[at as i64])))
                    .value(empty.ty())
            })
        }
    };
    op.replace_with(&Vec::from_iter(op.results().into_iter().map(value)));
}

fn intrinsic(name: &str) -> Call {
    let register = name.strip_prefix("read.ptx.sreg.");
    match register.and_then(|it| it.split('.').next()).unwrap_or(name) {
        "tid" => Call::ThreadId,
        "ctaid" => Call::BlockId,
        "ntid" => Call::BlockDim,
        "nctaid" => Call::GridDim,
        "laneid" => Call::LaneId,
        "warpsize" => Call::SubgroupSize,
        "clock" => Call::Clock,
        "nanosleep" => Call::Sleep,
        "barrier.cta.sync.aligned.all" => Call::Meet(Meeting::Barrier),
        "activemask" => Call::Meet(Meeting::ActiveLanes),
        "vote.ballot.sync" => Call::Meet(Meeting::Ballot),
        "shfl.sync.idx.i32" => Call::Meet(Meeting::Shuffle),
        "shfl.sync.up.i32" => Call::Meet(Meeting::ShuffleUp),
        "shfl.sync.up.i32p" => Call::Meet(Meeting::ShuffleUpFrom),
        "match.any.sync.i32" => Call::Meet(Meeting::MatchLanes),
        "bar.warp.sync" => Call::Meet(Meeting::SyncLanes),
        _ => panic!("the runtime lacks llvm.nvvm.{name}"),
    }
}

/// From the words of an opcode such as `atom.relaxed.gpu.global.add.u32`.
fn operation(words: &[&str]) -> Operation {
    let class = words[words.len() - 1].chars().next().unwrap();
    let named = |&word: &&str| {
        Some(match (word, class) {
            ("ld", _) => Operation::Load,
            ("cas", _) => Operation::Cmpxchg {
                failure: Ordering::SeqCst,
                weak: false,
            },
            ("add", 'u') => Operation::Rmw(Add),
            ("add", _) => Operation::Rmw(Fadd),
            ("min", 's') => Operation::Rmw(Min),
            ("max", 's') => Operation::Rmw(Max),
            ("min", 'u') => Operation::Rmw(Umin),
            ("max", 'u') => Operation::Rmw(Umax),
            ("min", _) => Operation::Rmw(Fmin),
            ("max", _) => Operation::Rmw(Fmax),
            ("and", _) => Operation::Rmw(And),
            ("or", _) => Operation::Rmw(Or),
            ("xor", _) => Operation::Rmw(Xor),
            _ => return None,
        })
    };
    (words.iter().find_map(named)).unwrap_or_else(|| panic!("the runtime lacks {words:?}"))
}
