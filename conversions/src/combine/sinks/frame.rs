//! What a kernel gives to its sinks: their memory, their anchors, and the thread's place.

use mlir_atomics_dialects::{Space, views::Address};
use mlir_atomics_ir::{Builder, Value, ValueType};

/// Work is cut into at least this many turns, so that most workgroups have no idle threads.
const USUAL_THREADS: u32 = 256;

/// Memory that a sink needs. Whoever owns the kernel allocates it.
#[derive(Clone, Copy, Debug)]
pub struct Array {
    pub element: ValueType,
    pub length: u32,
    /// `Workgroup` or `Private`.
    pub space: Space,
}

pub struct Frame {
    /// A memref or a pointer for each of the combiner's arrays.
    pub arrays: Vec<Value>,
    /// For each group, a memref or a pointer that all its addresses are derived from. It is the same
    /// in the whole workgroup.
    pub anchors: Vec<Value>,
    pub ids: Ids,
}

/// Each is an `i32`.
#[derive(Clone, Copy)]
pub struct Ids {
    /// From 0 to `threads`, over all three axes.
    pub thread: Value,
    pub threads: Value,
    /// A number that differs between most workgroups.
    pub block: Value,
}

impl Ids {
    pub fn read(b: &Builder) -> Self {
        let context = b.context();
        let read = |name| {
            ["x", "y", "z"].map(|axis| {
                let axis = context.parse_attr(&format!("#gpu<dim {axis}>"));
                let id = b
                    .op(name)
                    .attr("dimension", axis)
                    .value(context.index_type());
                b.cast("arith.index_castui", id, context.int_type(32))
            })
        };
        let [thread, size, block] = ["gpu.thread_id", "gpu.block_dim", "gpu.block_id"].map(read);
        Self::of(b, thread, size, block)
    }

    /// From the thread's id, the workgroup's size and the workgroup's id, along each axis.
    pub fn of(b: &Builder, thread: [Value; 3], size: [Value; 3], blocks: [Value; 3]) -> Self {
        let ([x, y, z], [width, height, depth]) = (thread, size);
        Self {
            thread: b.add(x, b.mul(width, b.add(y, b.mul(height, z)))),
            threads: b.mul(width, b.mul(height, depth)),
            block: b.add(blocks[0], b.add(blocks[1], blocks[2])),
        }
    }

    /// The whole workgroup's share of some work.
    pub fn share(self) -> Share {
        Share {
            first: self.thread,
            step: self.threads,
        }
    }
}

/// The items of some work that this thread takes.
#[derive(Clone, Copy)]
pub struct Share {
    pub first: Value,
    pub step: Value,
}

impl Share {
    /// With many items, each turn takes several: counting turns costs as much as a short body.
    pub fn each(self, b: &Builder, count: u32, body: impl Fn(&Builder, Value)) {
        let fits = |parts: &u32| count.is_multiple_of(*parts) && count / parts >= USUAL_THREADS;
        let parts = [4, 2].into_iter().find(fits).unwrap_or(1);
        let length = count / parts;
        b.count(self.first, word(b, length), self.step, |b, item| {
            body(b, item);
            (1..parts).for_each(|part| body(b, b.add(item, word(b, part * length))));
        });
    }
}

pub fn word(b: &Builder, number: u32) -> Value {
    b.int(32, number.into())
}

/// One of the frame's arrays. Positions in it are `i32`.
#[derive(Clone, Copy)]
pub struct ArrayId {
    number: usize,
    element: ValueType,
}

impl ArrayId {
    pub fn declare(all: &mut Vec<Array>, space: Space, element: ValueType, length: u32) -> Self {
        let number = all.len();
        all.push(Array {
            element,
            length,
            space,
        });
        Self { number, element }
    }

    pub fn address(self, b: &Builder, frame: &Frame, position: Value) -> Address {
        let (base, context) = (frame.arrays[self.number], b.context());
        match base.ty().is_memref() {
            true => Address {
                base,
                indices: vec![b.cast("arith.index_castui", position, context.index_type())],
            },
            false => {
                Address::at(b.offset_pointer(base, context.value_type(self.element), position))
            }
        }
    }

    pub fn load(self, b: &Builder, frame: &Frame, position: Value) -> Value {
        let address = self.address(b, frame, position);
        let name = if address.indices.is_empty() {
            "llvm.load"
        } else {
            "memref.load"
        };
        (b.op(name).operands(&address.operands())).value(b.context().value_type(self.element))
    }

    pub fn store(self, b: &Builder, frame: &Frame, position: Value, value: Value) {
        let address = self.address(b, frame, position);
        let name = if address.indices.is_empty() {
            "llvm.store"
        } else {
            "memref.store"
        };
        b.op(name)
            .operands(&[value])
            .operands(&address.operands())
            .build();
    }
}
