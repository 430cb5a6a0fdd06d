//! Runs both rewrites with a thread for each of the GPU's threads.

use crate::support::host_gpu::{Buffer, Counts, Element, HostGpu, Program};

const THREADS: usize = 64;
const UPDATES: usize = 48 * THREADS;

/// Runs `update` for each `%v` of `%in` and `%slot` of `%slots`. `T` stands for the type.
fn kernel(name: &str, ty: &str, update: &str) -> String {
    let text = format!(
        "gpu.func @NAME(%out: memref<?xT>, %in: memref<?xT>, %slots: memref<?xindex>) kernel {{
           %t = gpu.global_id x
           %threads = arith.constant {THREADS} : index\n%count = arith.constant {UPDATES} : index
           scf.for %n = %t to %count step %threads {{
             %v = memref.load %in[%n] : memref<?xT>
             %slot = memref.load %slots[%n] : memref<?xindex>
             %is_odd = arith.index_cast %n : index to i1
             {update}
           }}
           gpu.return
         }}\n"
    );
    text.replace('T', ty).replace("NAME", name)
}

fn rmw(kind: &str, suffix: &str) -> String {
    format!("%o = mem.rmw {kind} relaxed device %v, %out[%slot] {suffix} : memref<?xT> -> T")
}

/// Half of the updates have the promise, and the others take another form.
fn mixed(kind: &str) -> String {
    let (with, without) = (rmw(kind, "assume(reduction)"), rmw(kind, ""));
    format!("scf.if %is_odd {{\n{with}\n}} else {{\n{without}\n}}")
}

fn compile(target: &str, combine: &str, kernels: &str) -> Program {
    let gpu = HostGpu::new(target).option("combine", combine);
    gpu.compile(&format!("gpu.module @m {{\n{kernels}}}"))
}

fn scrambled(n: usize) -> u64 {
    let mixed = (n as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 16
}

/// Gives what the kernel leaves in memory.
fn launch<T: Element>(
    program: &Program,
    name: &str,
    initial: &[T],
    updates: &[(usize, T)],
) -> (Vec<T>, Counts) {
    let (slots, operands): (Vec<usize>, Vec<T>) = updates.iter().copied().unzip();
    let out = Buffer::new(initial);
    let launch = program.kernel(name).grid([2, 1, 1]);
    let counts = launch.run(&[&out, &Buffer::new(&operands), &Buffer::new(&slots)]);
    (out.to_vec(), counts)
}

/// The memref ends inside a word, where the launch checks the bytes beyond. Slot 2 gets no update.
fn check_sums<T: Element>(program: &Program, name: &str) {
    let ones = u64::MAX >> (64 - 8 * size_of::<T>());
    let initial = [ones, ones, ones, 0, ones / 2, 0, ones];
    let update = |n| {
        let operand = [1, ones, ones / 2, ones / 2 + 1, 0, scrambled(n)][scrambled(n) as usize % 6];
        // Lanes share a slot in every other round.
        let key = [n, n / 11][n / THREADS % 2];
        (
            [0, 1, 3, 4, 5, 6][scrambled(key + UPDATES) as usize % 6],
            operand,
        )
    };
    let mut expected = initial;
    for (slot, operand) in (0..UPDATES).map(update) {
        let step = if name.starts_with("sub") {
            operand.wrapping_neg()
        } else {
            operand
        };
        expected[slot] = expected[slot].wrapping_add(step) & ones;
    }
    let updates = Vec::from_iter(
        (0..UPDATES)
            .map(update)
            .map(|(at, it)| (at, T::from_bits(it))),
    );
    let (found, counts) = launch(program, name, &initial.map(T::from_bits), &updates);
    assert_eq!(
        Vec::from_iter(found.into_iter().map(T::to_bits)),
        expected,
        "{name}"
    );
    assert_eq!(
        counts.global.compare_exchanges > 0,
        name.starts_with("mixed"),
        "{name}"
    );
}

#[test]
fn narrow_sums_are_exact_and_other_bytes_end_with_their_bits() {
    let kernels = String::from_iter(["i8", "i16"].map(|ty| {
        let promised = |kind| kernel(&format!("{kind}_{ty}"), ty, &rmw(kind, "assume(reduction)"));
        promised("add") + &promised("sub") + &kernel(&format!("mixed_{ty}"), ty, &mixed("add"))
    }));
    for (target, combine) in [
        ("sm_90", "off"),
        ("sm_90", "on"),
        ("gfx942", "off"),
        ("metal-3.2", "off"),
    ] {
        let program = compile(target, combine, &kernels);
        for kind in ["add", "sub", "mixed"] {
            check_sums::<u8>(&program, &format!("{kind}_i8"));
            check_sums::<u16>(&program, &format!("{kind}_i16"));
        }
    }
}

/// Zeros, subnormals, numbers, infinities and NaNs, each with both signs.
fn special_floats(bits: u32) -> Vec<u64> {
    let (sign, mantissa) = (1 << (bits - 1), if bits == 32 { 23 } else { 52 });
    let infinity: u64 = sign - (1 << mantissa);
    let magnitudes = [0, 1, 2, 3 << mantissa, infinity, infinity + 1, sign - 1];
    Vec::from_iter(magnitudes.into_iter().flat_map(|it| [it, it | sign]))
}

/// Every stored value meets every operand, beside a third that races with it.
fn check_extrema<T: Element>(program: &Program, kind: &str, name: &str) -> Counts {
    let bits = 8 * size_of::<T>() as u32;
    let number = |it: u64| match bits {
        32 => f64::from(f32::from_bits(it as u32)),
        _ => f64::from_bits(it),
    };
    let (values, nan_wins) = (special_floats(bits), kind.ends_with("imum"));
    let (count, slots) = (values.len(), values.len().pow(2));
    let initial = Vec::from_iter((0..slots).map(|slot| values[slot % count]));
    let update = |n: usize| {
        let slot = n / 4 % (slots - count);
        let other = values[scrambled(slot) as usize % count];
        (
            slot,
            if n % 4 == 3 {
                other
            } else {
                values[slot / count]
            },
        )
    };
    let mut expected = Vec::from_iter(initial.iter().map(|&it| number(it)));
    for (slot, operand) in (0..UPDATES).map(update) {
        let (old, operand) = (expected[slot], number(operand));
        let wins = match (old.is_nan(), operand.is_nan()) {
            (false, false) => operand.total_cmp(&old).is_gt() == kind.starts_with("fmax"),
            (_, is_nan) => is_nan == nan_wins,
        };
        expected[slot] = if wins { operand } else { old };
    }
    let updates = Vec::from_iter(
        (0..UPDATES)
            .map(update)
            .map(|(at, it)| (at, T::from_bits(it))),
    );
    let stored = Vec::from_iter(initial.iter().map(|&it| T::from_bits(it)));
    let (found, counts) = launch(program, name, &stored, &updates);
    for (slot, found) in found.into_iter().map(T::to_bits).enumerate() {
        let (x, y) = (number(found), expected[slot]);
        let is_right = match slot < slots - count {
            true => {
                x.to_bits() == y.to_bits() || (x.is_nan() && y.is_nan()) || (!nan_wins && x == y)
            }
            false => found == initial[slot],
        };
        assert!(is_right, "{name}: slot {slot} has {x:e}, not {y:e}");
    }
    counts
}

#[test]
fn extrema_are_right_for_nans_zeros_and_subnormals_of_both_signs() {
    let kinds = ["fmaximum", "fminimum", "fmax", "fmin"];
    for (target, combine, ty) in [
        ("sm_90", "off", "f32"),
        ("sm_80", "off", "f64"),
        ("sm_90", "on", "f32"),
        ("metal-3.2", "off", "f32"),
    ] {
        let forms = kinds.map(|kind| {
            kernel(kind, ty, &rmw(kind, "assume(reduction)"))
                + &kernel(&format!("{kind}_mixed"), ty, &mixed(kind))
        });
        let program = compile(target, combine, &forms.concat());
        let check = if ty == "f32" {
            check_extrema::<u32>
        } else {
            check_extrema::<u64>
        };
        for kind in kinds {
            let counts = check(&program, kind, kind).global;
            assert!(counts.rmws > 0);
            assert_eq!(counts.compare_exchanges == 0, kind.ends_with("imum"));
            check(&program, kind, &format!("{kind}_mixed"));
        }
    }
}

/// With no promise, anything may be stored meanwhile. A NaN that is stored once must stay.
#[test]
fn a_negative_nan_that_is_stored_during_the_kernel_is_kept() {
    let update = format!(
        "%is_nan = arith.cmpf uno, %v, %v : T
         scf.if %is_nan {{\nmem.store relaxed device %v, %out[%slot] : memref<?xT> -> T\n}} else {{\n{}\n}}",
        rmw("fmaximum", "")
    );
    let program = compile("sm_80", "auto", &kernel("k", "f32", &update));
    let update = |n: usize| match n % THREADS == n / THREADS {
        true => (n / THREADS, -f32::NAN),
        false => (n / THREADS, (n % THREADS) as f32 - 20.0),
    };
    let updates = Vec::from_iter((0..UPDATES).map(update));
    let (found, counts) = launch(&program, "k", &[-100.0; UPDATES / THREADS], &updates);
    assert!(found.iter().all(|it| it.is_nan()), "{found:?}");
    assert!(counts.global.compare_exchanges > 0);
}
