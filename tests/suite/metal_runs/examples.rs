//! The files of `examples/`. A launch covers the start of their large arrays.

use super::case::{Buffer, Case, THREADS, draw, whole_floats};
use crate::support::repository;
use std::fs;

pub fn cases() -> Vec<Case> {
    vec![
        embedding_backward(),
        fixed_point_sum(),
        histogram(),
        packed_argmax(),
        scatter_max(),
        split_k(),
    ]
}

fn example(name: &str, buffers: Vec<Buffer>) -> Case {
    let path = format!("examples/{}.mlir", name.replace('_', "-"));
    let source = fs::read_to_string(repository().join(path)).unwrap();
    Case::of_module(name, source, buffers)
}

fn embedding_backward() -> Case {
    const COLUMNS: usize = 128;
    let tokens = draw(32, 1, |random| random.u32(..8));
    let gradients = whole_floats(tokens.len() * COLUMNS, 2);
    let initial = whole_floats(8 * COLUMNS, 3);
    let mut table = initial.clone();
    for (i, gradient) in gradients.iter().enumerate() {
        table[tokens[i / COLUMNS] as usize * COLUMNS + i % COLUMNS] += gradient;
    }
    let buffers = vec![
        Buffer::updated(&initial, &table),
        Buffer::input(&tokens),
        Buffer::input(&gradients),
    ];
    Case {
        groups: [tokens.len() as u32 / 8, 1, 1],
        threads: [256, 1, 1],
        ..example("embedding_backward", buffers)
    }
}

fn fixed_point_sum() -> Case {
    let index = draw(THREADS, 11, |random| random.u32(..8));
    let mut values = draw(THREADS, 12, |random| {
        (random.f32() - 0.5) * 2f32.powi(random.i32(-40..20))
    });
    values[0] = 3e9;
    let mut sums = [0u64; 1024];
    for (&slot, &value) in index.iter().zip(&values).skip(1) {
        let units = (f64::from(value) * 2f64.powi(32)).round_ties_even() as i64;
        sums[slot as usize] = sums[slot as usize].wrapping_add_signed(units);
    }
    let buffers = vec![
        Buffer::output(&sums),
        Buffer::output(&[1u32]),
        Buffer::input(&index),
        Buffer::input(&values),
    ];
    example("fixed_point_sum", buffers)
}

fn histogram() -> Case {
    let data = draw(THREADS, 4, |random| random.u8(..) | 0x11);
    let mut bins = [0u32; 256];
    for &byte in &data {
        bins[usize::from(byte)] += 1;
    }
    let buffers = vec![Buffer::output(&bins), Buffer::input(&data)];
    example("histogram", buffers)
}

fn packed_argmax() -> Case {
    let values = whole_floats(THREADS, 5);
    let largest = values.iter().copied().fold(0.0, f32::max);
    let position = values.iter().position(|&value| value == largest).unwrap();
    let best = [!(position as u32), largest.to_bits() | 1 << 31];
    let buffers = vec![Buffer::output(&best), Buffer::input(&values)];
    example("packed_argmax", buffers)
}

fn scatter_max() -> Case {
    let index = draw(THREADS, 6, |random| random.u32(..128));
    let values = draw(THREADS, 7, |random| random.f32() * 200.0 - 100.0);
    let initial = [f32::NEG_INFINITY; 1024];
    let mut out = initial;
    for (&slot, &value) in index.iter().zip(&values) {
        out[slot as usize] = out[slot as usize].max(value);
    }
    let buffers = vec![
        Buffer::updated(&initial, &out),
        Buffer::input(&index),
        Buffer::input(&values),
    ];
    example("scatter_max", buffers)
}

fn split_k() -> Case {
    let (rows, slices, columns, row_length) = (2, 3, 64, 4096);
    let depth = slices * 256;
    let a = whole_floats(rows * row_length, 8);
    let b = whole_floats(depth * columns, 9);
    let initial = whole_floats(rows * columns, 10);
    let mut c = initial.clone();
    for (i, sum) in c.iter_mut().enumerate() {
        for k in 0..depth {
            *sum += a[i / columns * row_length + k] * b[k * columns + i % columns];
        }
    }
    let buffers = vec![
        Buffer::updated(&initial, &c),
        Buffer::input(&a),
        Buffer::input(&b),
    ];
    Case {
        groups: [rows as u32, slices as u32, 1],
        ..example("split_k", buffers)
    }
}

#[test]
fn every_example_for_metal_is_a_case() {
    let sources = Vec::from_iter(cases().into_iter().map(|case| case.source));
    for entry in fs::read_dir(repository().join("examples")).unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap_or_default();
        let is_for_metal = |line: &str| line.starts_with("// TARGETS:") && line.contains("metal");
        let is_case = sources.contains(&text);
        assert_eq!(is_case, text.lines().any(is_for_metal), "{path:?}");
    }
}
