//! A kernel, how to launch it, and what it must leave in its buffers.

use crate::support::{Run, opt};

/// The threads of a threadgroup, unless a case says otherwise.
pub const GROUP: usize = 64;
/// The threads of a launch, unless a case says otherwise.
pub const THREADS: usize = 4 * GROUP;

/// Its results depend on no order of threads, and it never waits for another threadgroup.
pub struct Case {
    /// Also the name of the one kernel in `source`.
    pub name: String,
    pub source: String,
    pub target: &'static str,
    /// One more flag for the compiler.
    pub option: &'static str,
    pub groups: [u32; 3],
    pub threads: [u32; 3],
    /// One for each binding slot. A scalar takes one, as does each field of a dynamic memref.
    pub buffers: Vec<Buffer>,
    /// The size of the dynamic threadgroup memory.
    pub threadgroup_bytes: u32,
}

impl Case {
    /// A kernel of `THREADS` threads. Its body has the thread's number in the grid as `%t`.
    pub fn new(name: &str, signature: &str, body: &str, buffers: Vec<Buffer>) -> Self {
        let source = format!(
            "gpu.module @kernels {{
gpu.func @{name}{signature} kernel {{
%t = gpu.global_id x
{body}
gpu.return
}}
}}"
        );
        Self::of_module(name, source, buffers)
    }

    pub fn of_module(name: &str, source: String, buffers: Vec<Buffer>) -> Self {
        Self {
            name: name.into(),
            source,
            // The first with fences, so that most Macs can run it.
            target: "metal-3.2",
            option: "--combine=auto",
            groups: [(THREADS / GROUP) as u32, 1, 1],
            threads: [GROUP as u32, 1, 1],
            buffers,
            threadgroup_bytes: 0,
        }
    }

    pub fn on(self, target: &'static str) -> Self {
        Self { target, ..self }
    }

    pub fn compile(&self, format: &str) -> Run {
        compile(&self.source, self.target, self.option, format)
    }

    /// Takes what each buffer holds after the launch.
    pub fn check(&self, results: &[Vec<u8>]) -> Result<(), String> {
        assert_eq!(results.len(), self.buffers.len());
        for (slot, (buffer, found)) in self.buffers.iter().zip(results).enumerate() {
            let checked = buffer.check(found);
            checked.map_err(|fault| format!("{}: buffer {slot}: {fault}", self.name))?;
        }
        Ok(())
    }
}

pub fn compile(source: &str, target: &str, option: &str, format: &str) -> Run {
    let (target, format) = (format!("--target={target}"), format!("--emit={format}"));
    opt(
        &["--convert-atomic-to-air", &target, option, &format],
        source,
    )
}

/// The memory in one binding slot, which is whole words.
pub struct Buffer {
    pub initial: Vec<u8>,
    pub expected: Vec<u8>,
    /// The relative error that each `f32` may have. Without one, the bits must match.
    pub tolerance: Option<f32>,
}

impl Buffer {
    pub fn updated<T: Element>(initial: &[T], expected: &[T]) -> Self {
        assert_eq!(initial.len(), expected.len());
        Self {
            initial: words(initial),
            expected: words(expected),
            tolerance: None,
        }
    }

    /// One that the kernel must leave as it is.
    pub fn input<T: Element>(elements: &[T]) -> Self {
        Self::updated(elements, elements)
    }

    /// One that starts as zeros.
    pub fn output<T: Element>(expected: &[T]) -> Self {
        Self::updated(&vec![T::default(); expected.len()], expected)
    }

    pub fn within(self, tolerance: f32) -> Self {
        let tolerance = Some(tolerance);
        Self { tolerance, ..self }
    }

    fn check(&self, found: &[u8]) -> Result<(), String> {
        if found == self.expected {
            return Ok(());
        }
        if found.len() != self.expected.len() {
            let (found, expected) = (found.len(), self.expected.len());
            return Err(format!("it has {found} bytes, not {expected}"));
        }
        let pairs = found.as_chunks().0.iter().zip(self.expected.as_chunks().0);
        for (index, (&found, &expected)) in pairs.enumerate() {
            let [value, right] = [found, expected].map(f32::from_le_bytes);
            let (bits, right_bits) = (value.to_bits(), right.to_bits());
            match self.tolerance {
                Some(tolerance) if (value - right).abs() <= tolerance * right.abs() => {}
                Some(_) => return Err(format!("word {index} is {value:e}, not {right:e}")),
                None if bits == right_bits => {}
                None => return Err(format!("word {index} is {bits:#x}, not {right_bits:#x}")),
            }
        }
        Ok(())
    }
}

pub trait Element: Copy + Default {
    fn append_to(self, bytes: &mut Vec<u8>);
}

macro_rules! elements {
    ($($ty:ty),*) => {$(
        impl Element for $ty {
            fn append_to(self, bytes: &mut Vec<u8>) {
                bytes.extend_from_slice(&self.to_le_bytes());
            }
        }
    )*};
}
elements!(u8, u16, u32, i32, u64, f32);

fn words<T: Element>(elements: &[T]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for element in elements {
        element.append_to(&mut bytes);
    }
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

/// Seeded inputs.
pub fn draw<T>(count: usize, seed: u64, mut one: impl FnMut(&mut fastrand::Rng) -> T) -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(seed);
    Vec::from_iter((0..count).map(|_| one(&mut random)))
}

/// Small whole floats, whose sums are exact in any order.
pub fn whole_floats(count: usize, seed: u64) -> Vec<f32> {
    draw(count, seed, |random| random.i8(-8..=8).into())
}
