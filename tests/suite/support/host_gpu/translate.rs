//! Turns legalized kernels into host functions that call the runtime for all that a GPU would do.

mod amdgpu_ir;
mod llvm_ir;

use super::calls::{Access, Call, Meeting, ShuffleMode};
use mlir_atomics_dialects::{
    Space,
    views::{Address, WrittenSpace},
};
use mlir_atomics_ir::{Attr, Builder, Op, Type, Value};
use std::collections::HashMap;

/// The function that takes the runtime's address.
pub const CONNECT: &str = "host_gpu_connect";

const PRELUDE: &str = "
llvm.mlir.global internal @host_gpu_runtime(0 : i64) : i64
func.func @host_gpu_connect(%runtime: i64) {
  %slot = llvm.mlir.addressof @host_gpu_runtime : !llvm.ptr
  llvm.store %runtime, %slot : i64, !llvm.ptr
  return
}
func.func @host_gpu_call(%site: i64, %a: i64, %b: i64, %c: i64) -> i64 {
  %slot = llvm.mlir.addressof @host_gpu_runtime : !llvm.ptr
  %runtime = llvm.load %slot : !llvm.ptr -> !llvm.ptr
  %result = llvm.call %runtime(%site, %a, %b, %c) : !llvm.ptr, (i64, i64, i64, i64) -> i64
  return %result : i64
}
";

pub struct Site {
    pub call: Call,
    /// The op and its line, for messages.
    pub place: String,
}

#[derive(Debug)]
pub enum Parameter {
    Scalar,
    Pointer,
    /// `element` is how many bytes apart neighbouring elements are.
    Memref {
        shape: Vec<Option<usize>>,
        element: usize,
    },
}

#[derive(Default)]
pub struct Translation {
    /// A module for x86, in which each kernel is a function without parameters.
    pub source: String,
    pub kernels: HashMap<String, Vec<Parameter>>,
    pub sites: Vec<Site>,
    /// The size of each allocation that every block has a copy of.
    pub workgroup_bytes: Vec<usize>,
    workgroup_globals: HashMap<String, usize>,
}

impl Translation {
    pub fn of(root: Op) -> Self {
        let modules = root.collect(|op| op.name() == "gpu.module");
        let [module] = modules[..] else {
            panic!("there must be one gpu.module");
        };
        let mut translation = Self::default();
        for op in module.collect(|op| op != module) {
            translation.rewrite(op);
        }
        let b = Builder::before(module);
        let host = b.op("builtin.module").regions(1).build();
        host.region(0).take_body(module.region(0));
        let text = host.to_string();
        let (members, end) = text.split_at(text.rfind('}').unwrap());
        translation.source = format!("{members}{PRELUDE}{end}");
        translation
    }

    fn rewrite(&mut self, op: Op) {
        let b = &Builder::before(op);
        if let Some(access) = access_of(op) {
            let address = b
                .op("mem.address_bits")
                .operands(&Address::of(op).0.operands());
            let address = address.value(b.context().int_type(64));
            self.call(b, op, Call::Access(access), &[address]);
        } else if let Some(call) = call_of(op) {
            let mut operands = op.operands();
            operands.extend(dimension_of(op).map(|dimension| b.int(64, dimension)));
            let mut results = vec![self.call(b, op, call, &operands)];
            if let Call::Meet(Meeting::GpuShuffle(mode)) = call {
                results.push(self.call(b, op, Call::ShuffleIsValid(mode), &operands));
            }
            if call == Call::Meet(Meeting::ShuffleUpFrom) {
                results.push(self.call(b, op, Call::ShuffleCounts, &operands));
            }
            let typed = op.results().into_iter().zip(results);
            op.replace_with(&Vec::from_iter(
                typed.map(|(old, word)| from_word(b, word, old.ty())),
            ));
        } else if op.name() == "gpu.func" {
            self.rewrite_kernel(op);
        } else if op.name() == "gpu.return" {
            b.op("func.return").build();
            op.erase();
        } else if op.name() == "memref.get_global" && is_workgroup(op.result(0).ty()) {
            let (name, ty) = (op.attr("name").unwrap().to_string(), op.result(0).ty());
            let known = self.workgroup_globals.get(&name).copied();
            let allocation = known.unwrap_or_else(|| self.allocate(ty, op));
            self.workgroup_globals.insert(name, allocation);
            op.replace_with(&[self.memref(b, op, Call::Workgroup(allocation), ty)]);
        } else if op.name() == "scf.yield" && self.ends_loop_with_lane_ops(op) {
            self.call(b, op, Call::Meet(Meeting::Reconverge), &[]);
        }
    }

    /// The ops before `end` have been rewritten, so their calls tell.
    fn ends_loop_with_lane_ops(&self, end: Op) -> bool {
        let owner = end.parent().unwrap();
        let asks_for_lanes = |op: Op| {
            (op.int_attr("host_gpu.site")).is_some_and(|site| {
                self.sites[site as usize].call == Call::Meet(Meeting::ActiveLanes)
            })
        };
        matches!(owner.name(), "scf.for" | "scf.while") && !owner.collect(asks_for_lanes).is_empty()
    }

    fn rewrite_kernel(&mut self, kernel: Op) {
        let (name, entry) = (
            kernel.string_attr("sym_name").unwrap(),
            kernel.region(0).entry().unwrap(),
        );
        let signature = kernel.attr("function_type").and_then(Attr::as_type);
        let inputs = signature.and_then(Type::signature).unwrap().0;
        let b = &Builder::at_start(entry, kernel.location());
        let mut values = Vec::new();
        // Workgroup and private attributions follow the parameters.
        for (index, ty) in entry.arguments().into_iter().map(Value::ty).enumerate() {
            values.push(if index < inputs.len() && ty.is_memref() {
                self.memref(b, kernel, Call::Argument(index), ty)
            } else if index < inputs.len() {
                from_word(b, self.call(b, kernel, Call::Argument(index), &[]), ty)
            } else if is_workgroup(ty) {
                let allocation = self.allocate(ty, kernel);
                self.memref(b, kernel, Call::Workgroup(allocation), ty)
            } else {
                b.op("memref.alloca").segments(&[&[], &[]]).value(ty)
            });
        }
        entry.bind_arguments(&values);
        let function = (Builder::before(kernel)
            .op("func.func")
            .string("sym_name", &name))
        .attr(
            "function_type",
            Attr::of_type(b.context().function_type(&[], &[])),
        )
        .regions(1)
        .build();
        function.region(0).take_body(kernel.region(0));
        let parameters = inputs.into_iter().map(|ty| parameter(ty, kernel));
        self.kernels.insert(name, parameters.collect());
        kernel.erase();
    }

    fn allocate(&mut self, memref: Type, at: Op) -> usize {
        let count: i64 = memref.shape().into_iter().flatten().product();
        self.workgroup_bytes
            .push(count as usize * element_bytes(memref, at));
        self.workgroup_bytes.len() - 1
    }

    /// A memref at the address that `source` gives.
    fn memref(&mut self, b: &Builder, op: Op, source: Call, ty: Type) -> Value {
        let context = b.context();
        let space = ty.memory_space().and_then(Attr::as_int).unwrap_or(0);
        let (word, pointer) = (context.int_type(64), context.pointer_type(space as u32));
        let address = from_word(b, self.call(b, op, source, &[]), pointer);
        let (strides, offset) = ty.strides_and_offset().unwrap();
        assert_eq!(
            offset.unwrap_or(0),
            0,
            "a memref starts where its buffer does"
        );

        let mut types = vec![pointer, pointer, word];
        let mut fields = vec![
            (vec![0], address),
            (vec![1], address),
            (vec![2], b.int(64, 0)),
        ];
        for (field, numbers) in [(3, ty.shape()), (4, strides)] {
            types.extend((!numbers.is_empty()).then(|| word.array(numbers.len() as u32)));
            for (dimension, number) in numbers.into_iter().enumerate() {
                let value = match (number, source) {
                    (Some(number), _) => b.int(64, number as u128),
                    (None, Call::Argument(index)) => {
                        let call = if field == 3 { Call::Size } else { Call::Stride };
                        self.call(b, op, call(index), &[b.int(64, dimension as u128)])
                    }
                    _ => panic!("workgroup memory has a static shape"),
                };
                fields.push((vec![field, dimension as i64], value));
            }
        }
        let empty = b.op("llvm.mlir.poison").value(context.struct_type(&types));
        let descriptor = fields.into_iter().fold(empty, |so_far, (position, value)| {
            let insert = b.op("llvm.insertvalue").operands(&[so_far, value]);
            insert
                .attr("position", context.i64_array_attr(&position))
                .value(empty.ty())
        });
        b.cast("builtin.unrealized_conversion_cast", descriptor, ty)
    }

    fn call(&mut self, b: &Builder, op: Op, call: Call, operands: &[Value]) -> Value {
        let site = self.sites.len();
        let line = op.location().position().map_or(0, |(_, line, _)| line);
        let place = format!("{} on line {line}", op.name());
        self.sites.push(Site { call, place });
        let mut words = vec![b.int(64, site as u128)];
        words.extend(operands.iter().map(|&operand| to_word(b, operand)));
        words.resize(4, words[0]);
        (b.op("func.call")
            .operands(&words)
            .int("host_gpu.site", 64, site as i64))
        .attr("callee", b.context().symbol_attr("host_gpu_call"))
        .value(words[0].ty())
    }
}

fn access_of(op: Op) -> Option<Access> {
    Some(match op.name() {
        "mem.load" => Access::Load,
        "mem.store" => Access::Store,
        "mem.rmw" => Access::Rmw,
        "mem.cmpxchg" => Access::CompareExchange,
        _ => return None,
    })
}

/// For an op that the runtime performs.
fn call_of(op: Op) -> Option<Call> {
    Some(match op.name() {
        "gpu.thread_id" => Call::ThreadId,
        "gpu.block_id" => Call::BlockId,
        "gpu.global_id" => Call::GlobalId,
        "gpu.block_dim" => Call::BlockDim,
        "gpu.grid_dim" => Call::GridDim,
        "gpu.lane_id" | "mem.lane_id" => Call::LaneId,
        "gpu.subgroup_id" => Call::SubgroupId,
        "gpu.subgroup_size" => Call::SubgroupSize,
        "gpu.num_subgroups" => Call::SubgroupCount,
        "gpu.barrier" => Call::Meet(Meeting::Barrier),
        "gpu.shuffle" => Call::Meet(Meeting::GpuShuffle(shuffle_mode(op))),
        "mem.active_lanes" => Call::Meet(Meeting::ActiveLanes),
        "mem.ballot" => Call::Meet(Meeting::Ballot),
        "mem.shuffle" => Call::Meet(Meeting::Shuffle),
        "mem.shuffle_up" => Call::Meet(Meeting::ShuffleUp),
        "mem.sync_lanes" => Call::Meet(Meeting::SyncLanes),
        "atomic_internal.shuffle_up_from" => Call::Meet(Meeting::ShuffleUpFrom),
        "atomic_internal.match_lanes" => Call::Meet(Meeting::MatchLanes),
        "atomic_internal.clock" => Call::Clock,
        "atomic_internal.sleep" => Call::Sleep,
        _ => return None,
    })
}

/// The last word of an attribute such as `#gpu<dim x>`.
fn keyword(attribute: Attr) -> String {
    let text = attribute.to_string();
    text.trim_end_matches('>')
        .rsplit([' ', '<'])
        .next()
        .unwrap()
        .into()
}

fn dimension_of(op: Op) -> Option<u128> {
    Some("xyz".find(&keyword(op.attr("dimension")?)).unwrap() as u128)
}

fn shuffle_mode(op: Op) -> ShuffleMode {
    match keyword(op.attr("mode").unwrap()).as_str() {
        "xor" => ShuffleMode::Xor,
        "up" => ShuffleMode::Up,
        "down" => ShuffleMode::Down,
        "idx" => ShuffleMode::Index,
        other => panic!("there is no shuffle mode {other}"),
    }
}

fn is_workgroup(memref: Type) -> bool {
    matches!(
        WrittenSpace::of(memref),
        Ok(WrittenSpace::Number(3) | WrittenSpace::Named(Space::Workgroup))
    )
}

fn element_bytes(memref: Type, at: Op) -> usize {
    (memref.element().size_and_alignment(at).0 as usize).next_power_of_two()
}

fn last_stride(memref: Type) -> Option<i64> {
    memref.strides_and_offset()?.0.pop()?
}

fn parameter(ty: Type, at: Op) -> Parameter {
    match ty.pointer_space() {
        Some(_) => Parameter::Pointer,
        None if ty.is_memref() => Parameter::Memref {
            shape: Vec::from_iter(
                ty.shape()
                    .into_iter()
                    .map(|size| size.map(|it| it as usize)),
            ),
            element: element_bytes(ty, at) * last_stride(ty).unwrap_or(1) as usize,
        },
        None => Parameter::Scalar,
    }
}

fn to_word(b: &Builder, value: Value) -> Value {
    let (ty, word) = (value.ty(), b.context().int_type(64));
    match ty.float_width() {
        Some(width) => b.zext(b.bitcast(value, b.context().int_type(width)), word),
        None => b.zext(value, word),
    }
}

fn from_word(b: &Builder, word: Value, ty: Type) -> Value {
    match ty.float_width() {
        Some(width) => b.bitcast(b.trunc(word, b.context().int_type(width)), ty),
        None if ty.is_index() => b.cast("arith.index_cast", word, ty),
        None if ty.pointer_space().is_some() => b.cast("llvm.inttoptr", word, ty),
        None => b.trunc(word, ty),
    }
}
