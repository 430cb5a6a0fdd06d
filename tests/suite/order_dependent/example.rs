//! The example that the advice names keeps what its header says.

use crate::support::host_gpu::{Buffer, HostGpu};

const SOURCE: &str = include_str!("../../../examples/fixed-point-sum.mlir");
const THREADS: usize = 128;
const SLOTS: usize = 3;

#[test]
fn the_fixed_point_sum_has_the_same_bits_in_any_order_and_is_as_precise_as_it_says() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut draw = || {
        let value = (random.f32() - 0.5) * 2f32.powi(random.i32(-40..20));
        (random.u32(..SLOTS as u32), value)
    };
    let mut terms = Vec::from_iter((0..THREADS - 4).map(|_| draw()));
    // The sum may wrap round on its way.
    terms.extend([2e9, 2e9, -2e9, -2e9].map(|value| (0, value)));
    // Each value is a whole number of these far smaller units.
    let exact = |slot: usize| -> i128 {
        let own = terms.iter().filter(|term| term.0 as usize == slot);
        own.map(|term| (f64::from(term.1) * 2f64.powi(80)) as i128)
            .sum()
    };
    let exact = Vec::from_iter((0..SLOTS).map(exact));

    let source = SOURCE.replace("1048576", &THREADS.to_string());
    let mut outcomes = Vec::new();
    for target in ["sm_90", "gfx942", "metal-3.1"] {
        let program = HostGpu::new(target).compile(&source);
        let run = |terms: &[(u32, f32)]| {
            let (index, values): (Vec<u32>, Vec<f32>) = terms.iter().copied().unzip();
            let (sums, invalid) = (Buffer::new(&[0i64; 1024]), Buffer::new(&[0i32]));
            let launch = program.kernel("fixed_point_sum").grid([THREADS / 32, 1, 1]);
            launch.run(&[&sums, &invalid, &Buffer::new(&index), &Buffer::new(&values)]);
            (
                sums.to_vec::<i64>()[..SLOTS].to_vec(),
                invalid.to_vec::<i32>()[0],
            )
        };
        for _ in 0..2 {
            random.shuffle(&mut terms);
            outcomes.push(run(&terms));
        }
        for bad in [f32::NAN, f32::NEG_INFINITY, 2f32.powi(31)] {
            assert_eq!(run(&[(0, bad); THREADS]), (vec![0; SLOTS], 1), "{target}");
        }
    }
    outcomes.dedup();
    let [(sums, 0)] = &outcomes[..] else {
        panic!("{outcomes:?}");
    };
    for (&sum, exact) in sums.iter().zip(exact) {
        let error = (i128::from(sum) << (80 - 32)) - exact;
        assert!(error.abs() <= (THREADS as i128) << (80 - 33), "{sum}");
    }
}
