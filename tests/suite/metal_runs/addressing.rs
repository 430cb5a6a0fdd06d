//! The ways to an atomic's address: layouts, views, vectors and unknown alignment.

use super::case::{Buffer, Case, THREADS, draw, whole_floats};

pub fn cases() -> Vec<Case> {
    vec![
        dynamic_strides(),
        float_without_index(),
        bytes_in_a_view(),
        bytes_of_unknown_alignment(),
        pairs_of_halves(),
    ]
}

/// The slots of a dynamic memref. Its allocated pointer is never read.
fn dynamic_memref(data: Buffer, offset: u64, sizes: &[u64], strides: &[u64]) -> Vec<Buffer> {
    let fields = [&[offset], sizes, strides].concat();
    let mut slots = vec![Buffer::input(&[0u32]), data];
    slots.extend(fields.iter().map(|&field| Buffer::input(&[field])));
    slots
}

fn dynamic_strides() -> Case {
    let (offset, rows, columns, strides) = (3, 5, 6, [2, 11]);
    let (values, scale) = (whole_floats(THREADS, 1), 3.0);
    let initial = whole_floats(80, 2);
    let mut sums = initial.clone();
    for (t, value) in (0..).zip(&values) {
        sums[(offset + t % rows * strides[0] + t % columns * strides[1]) as usize] += value * scale;
    }
    let sums = Buffer::updated(&initial, &sums);
    let mut buffers = dynamic_memref(sums, offset, &[rows, columns], &strides);
    let count = THREADS as u64;
    buffers.extend(dynamic_memref(Buffer::input(&values), 0, &[count], &[1]));
    buffers.push(Buffer::input(&[scale]));
    let table = "memref<?x?xf32, strided<[?, ?], offset: ?>>";
    Case::new(
        "dynamic_strides",
        &format!("(%sums: {table}, %values: memref<?xf32>, %scale: f32)"),
        &format!(
            "%zero = arith.constant 0 : index
             %one = arith.constant 1 : index
             %rows = memref.dim %sums, %zero : {table}
             %columns = memref.dim %sums, %one : {table}
             %row = arith.remui %t, %rows : index
             %column = arith.remui %t, %columns : index
             %value = memref.load %values[%t] : memref<?xf32>
             %v = arith.mulf %value, %scale : f32
             %old = mem.rmw fadd relaxed device %v, %sums[%row, %column] : {table} -> f32"
        ),
        buffers,
    )
}

fn float_without_index() -> Case {
    let values = whole_floats(THREADS, 3);
    let sum: f32 = values.iter().sum();
    Case::new(
        "float_without_index",
        "(%sum: memref<f32>, %values: memref<256xf32>)",
        "%v = memref.load %values[%t] : memref<256xf32>
         %old = mem.rmw fadd relaxed device %v, %sum[] : memref<f32> -> f32",
        vec![
            Buffer::updated(&[0.5], &[0.5 + sum]),
            Buffer::input(&values),
        ],
    )
    .on("metal-3.0")
}

/// Counts in the 13 bytes from `first` on. `view` makes `%view` of `%bytes`, with the type `ty`.
fn byte_counts(name: &str, first: usize, view: &str, ty: &str) -> Case {
    let initial = draw(16, 4, |random| random.u8(..));
    let mut counts = initial.clone();
    for t in 0..THREADS {
        counts[first + t % 13] = counts[first + t % 13].wrapping_add(t as u8);
    }
    Case::new(
        name,
        "(%bytes: memref<16xi8>)",
        &format!(
            "{view}
             %size = arith.constant 13 : index
             %i = arith.remui %t, %size : index
             %v = arith.index_castui %t : index to i8
             %old = mem.rmw add relaxed device %v, %view[%i] : {ty} -> i8"
        ),
        vec![Buffer::updated(&initial, &counts)],
    )
}

fn bytes_in_a_view() -> Case {
    let ty = "memref<13xi8, strided<[1], offset: 3>>";
    let view = format!(
        "%aligned = memref.assume_alignment %bytes, 4 : memref<16xi8>
         %view = memref.subview %aligned[3] [13] [1] : memref<16xi8> to {ty}"
    );
    byte_counts("bytes_in_a_view", 3, &view, ty)
}

fn bytes_of_unknown_alignment() -> Case {
    let ty = "memref<13xi8, strided<[1]>>";
    let view = format!("%view = memref.subview %bytes[0] [13] [1] : memref<16xi8> to {ty}");
    byte_counts("bytes_of_unknown_alignment", 0, &view, ty)
}

fn pairs_of_halves() -> Case {
    // 16 threads add 1 and 2 to each pair, which gives 16 and 32.
    let sums = [0x4c00u16, 0x5000].repeat(THREADS / 16);
    Case::new(
        "pairs_of_halves",
        "(%sums: memref<16xvector<2xf16>>)",
        "%size = arith.constant 16 : index
         %i = arith.remui %t, %size : index
         %v = arith.constant dense<[1.0, 2.0]> : vector<2xf16>
         %old = mem.rmw fadd relaxed device %v, %sums[%i]
             : memref<16xvector<2xf16>> -> vector<2xf16>",
        vec![Buffer::output(&sums)],
    )
}
