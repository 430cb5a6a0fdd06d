//! Each integer op at each kind of width, and each float test, against Rust on the edge values.

use super::print;
use crate::msl_runs::{Launch, Program};

/// An op on `%a` and `%b` of type `T`, and its result for a width, if it has one.
type IntegerOp = (&'static str, fn(Operands) -> Option<i128>);

#[derive(Clone, Copy)]
struct Operands {
    width: u32,
    a: i128,
    b: i128,
    signed_a: i128,
    signed_b: i128,
}

impl Operands {
    fn new(width: u32, a: u64, b: u64) -> Self {
        let spare = 64 - width;
        let unsigned = |bits: u64| i128::from(bits << spare >> spare);
        let signed = |bits: u64| i128::from((bits << spare) as i64 >> spare);
        Self {
            width,
            a: unsigned(a),
            b: unsigned(b),
            signed_a: signed(a),
            signed_b: signed(b),
        }
    }

    fn shift(self) -> Option<u32> {
        (self.b < self.width.into()).then_some(self.b as u32)
    }

    fn clamp_signed(self, value: i128) -> i128 {
        value.clamp(-1 << (self.width - 1), (1 << (self.width - 1)) - 1)
    }

    fn overflows(self, value: i128) -> Option<i128> {
        Some((self.clamp_signed(value) != value).into())
    }

    fn funnel_left(self, by: i128) -> Option<i128> {
        let joined = (self.a as u128) << self.width | self.b as u128;
        Some((joined >> (i128::from(self.width) - by)) as i128)
    }
}

#[rustfmt::skip]
const INTEGER_OPS: [IntegerOp; 24] = [
    ("arith.addi %a, %b : T", |x| Some(x.a + x.b)),
    ("arith.subi %a, %b : T", |x| Some(x.a - x.b)),
    ("arith.muli %a, %b : T", |x| Some(x.signed_a * x.signed_b)),
    ("arith.shli %a, %b : T", |x| Some(x.a << x.shift()?)),
    ("arith.shrui %a, %b : T", |x| Some(x.a >> x.shift()?)),
    ("arith.shrsi %a, %b : T", |x| Some(x.signed_a >> x.shift()?)),
    ("arith.minsi %a, %b : T", |x| Some(x.signed_a.min(x.signed_b))),
    ("arith.maxui %a, %b : T", |x| Some(x.a.max(x.b))),
    ("math.absi %a : T", |x| Some(x.signed_a.abs())),
    ("math.ctpop %a : T", |x| Some(x.a.count_ones().into())),
    ("math.ctlz %a : T", |x| Some((x.a.leading_zeros() + x.width - 128).into())),
    ("math.cttz %a : T", |x| Some(x.a.trailing_zeros().min(x.width).into())),
    ("llvm.intr.bitreverse(%a) : (T) -> T", |x| Some(x.a.reverse_bits() >> (128 - x.width))),
    ("llvm.intr.fshl(%a, %b, %b) : (T, T, T) -> T", |x| x.funnel_left(x.b % i128::from(x.width))),
    ("llvm.intr.fshr(%a, %b, %b) : (T, T, T) -> T",
        |x| x.funnel_left(i128::from(x.width) - x.b % i128::from(x.width))),
    ("llvm.intr.uadd.sat(%a, %b) : (T, T) -> T", |x| Some((x.a + x.b).min((1 << x.width) - 1))),
    ("llvm.intr.usub.sat(%a, %b) : (T, T) -> T", |x| Some((x.a - x.b).max(0))),
    ("llvm.intr.sadd.sat(%a, %b) : (T, T) -> T", |x| Some(x.clamp_signed(x.signed_a + x.signed_b))),
    ("llvm.intr.ssub.sat(%a, %b) : (T, T) -> T", |x| Some(x.clamp_signed(x.signed_a - x.signed_b))),
    ("uadd", |x| Some((x.a + x.b) >> x.width)),
    ("sadd", |x| x.overflows(x.signed_a + x.signed_b)),
    ("ssub", |x| x.overflows(x.signed_a - x.signed_b)),
    ("umul", |x| Some(((x.a as u128 * x.b as u128) >> x.width != 0).into())),
    ("smul", |x| x.overflows(x.signed_a * x.signed_b)),
];

/// A kernel in which thread `t` reads `%a` and `%b`, and writes one `i64` for each op. An op's text
/// defines `%r`, whose type comes with it.
fn kernel(ty: &str, bits: &str, ops: &[(String, &str)]) -> String {
    let cast = |name: &str, value: &str, from: &str, to: &str| match from == to {
        true => format!("arith.bitcast {value} : {from} to {to}"),
        false => format!("arith.{name} {value} : {from} to {to}"),
    };
    let read = |name: &str| {
        let narrow = cast("trunci", &format!("%{name}64"), "i64", bits);
        format!(
            "%{name}64 = memref.load %{name}s[%t] : memref<256xi64>
             %{name}bits = {narrow}
             %{name} = arith.bitcast %{name}bits : {bits} to {ty}\n"
        )
    };
    let write = |(i, (text, result)): (usize, &(String, &str))| {
        format!(
            "scf.execute_region {{
               {text}
               %wide = {}
               %row = arith.constant {i} : index
               memref.store %wide, %out[%row, %t] : memref<32x256xi64>
               scf.yield
             }}\n",
            cast("extui", "%r", result, "i64")
        )
    };
    let source = format!(
        "gpu.module @kernels {{
           gpu.func @k(%out: memref<32x256xi64>, %as: memref<256xi64>, %bs: memref<256xi64>) kernel {{
             %t = gpu.thread_id x
             {}{}{}
             gpu.return
           }}
         }}",
        read("a"),
        read("b"),
        String::from_iter(ops.iter().enumerate().map(write)),
    );
    print(&["--emit=msl"], &source).success()
}

/// Runs a kernel on every pair of the values, and gives `check` the op, the pair and the result.
fn run(program: &Program, kernel: usize, values: &[u64], check: impl Fn(usize, u64, u64, u64)) {
    let pairs = values
        .iter()
        .flat_map(|&a| values.iter().map(move |&b| [a, b]));
    let pairs = Vec::from_iter(pairs);
    let column = |i: usize| Vec::from_iter(pairs.iter().flat_map(|pair| pair[i].to_le_bytes()));
    let buffers = vec![vec![0; 32 * 256 * 8], column(0), column(1)];
    let outcome = program.run(&[Launch::of(kernel, pairs.len() as u32, buffers)]);
    let results = outcome[0].as_ref().unwrap()[0].as_chunks().0;
    for (op, row) in results.chunks(256).enumerate() {
        for (&[a, b], &result) in pairs.iter().zip(row) {
            check(op, a, b, u64::from_le_bytes(result));
        }
    }
}

#[test]
fn integers_wrap_at_every_width() {
    let widths = [1, 5, 8, 16, 24, 32, 40, 64];
    // The two products that come last have no flag between 32 and 64 bits.
    let ops_of = |width| &INTEGER_OPS[..INTEGER_OPS.len() - if width == 40 { 2 } else { 0 }];
    let sources = widths.map(|width| {
        let ty = format!("i{width}");
        let spell = |&(text, _): &IntegerOp| match text.contains(' ') {
            true => (format!("%r = {}", text.replace('T', &ty)), ty.as_str()),
            false => {
                let pair = format!("!llvm.struct<({ty}, i1)>");
                let call = format!("\"llvm.intr.{text}.with.overflow\"(%a, %b)");
                let flag = format!("%r = llvm.extractvalue %pair[1] : {pair}");
                (
                    format!("%pair = {call} : ({ty}, {ty}) -> {pair}\n{flag}"),
                    "i1",
                )
            }
        };
        kernel(&ty, &ty, &Vec::from_iter(ops_of(width).iter().map(spell)))
    });
    let program = Program::new("metal-4.1", &sources).unwrap_or_else(|it| panic!("{it}"));
    for (number, width) in widths.into_iter().enumerate() {
        let (ones, sign) = (u64::MAX >> (64 - width), 1 << (width - 1));
        let edges = [
            0,
            1,
            3,
            width - 1,
            width,
            sign - 1,
            sign,
            sign + 1,
            ones - 1,
            ones,
        ];
        run(&program, number, &edges, |op, a, b, result| {
            if let Some((text, reference)) = ops_of(width).get(op)
                && let Some(expected) = reference(Operands::new(width as u32, a, b))
            {
                assert_eq!(
                    result,
                    expected as u64 & ones,
                    "{text} of i{width} {a}, {b}"
                );
            }
        });
    }
}

/// Each predicate of `arith.cmpf`, with the relations that it holds for.
const PREDICATES: [(&str, &str); 14] = [
    ("oeq", "="),
    ("ogt", ">"),
    ("oge", ">="),
    ("olt", "<"),
    ("ole", "<="),
    ("one", "<>"),
    ("ord", "<=>"),
    ("ueq", "=?"),
    ("ugt", ">?"),
    ("uge", ">=?"),
    ("ult", "<?"),
    ("ule", "<=?"),
    ("une", "<>?"),
    ("uno", "?"),
];

#[test]
fn floats_compare_and_classify_as_ieee_says() {
    const CLASS_MASKS: [u32; 6] = [0x003, 0x204, 0x108, 0x2a9, 0x156, 0x3e0];
    let compare = |(name, _)| format!("%r = arith.cmpf {name}, %a, %b : f32");
    let classify =
        |mask| format!("%r = \"llvm.intr.is.fpclass\"(%a) <{{bit = {mask} : i32}}> : (f32) -> i1");
    let texts = PREDICATES
        .map(compare)
        .into_iter()
        .chain(CLASS_MASKS.map(classify));
    let source = kernel(
        "f32",
        "i32",
        &Vec::from_iter(texts.map(|text| (text, "i1"))),
    );
    let program = Program::new("metal-4.1", &[source]).unwrap_or_else(|it| panic!("{it}"));
    // One of each class, in the order of the mask's bits.
    let values = [
        0x7f80_0001,
        0xffc0_0000,
        0xff80_0000,
        0x8080_0000,
        0x807f_ffff,
        0x8000_0000,
        0,
        1,
        0x7f7f_ffff,
        0x7f80_0000,
    ];
    run(&program, 0, &values, |op, a, b, result| {
        let order = f32::from_bits(a as u32).partial_cmp(&f32::from_bits(b as u32));
        let relation = order.map_or('?', |order| ['<', '=', '>'][(order as i8 + 1) as usize]);
        let class = values.iter().position(|&value| value == a).unwrap();
        let expected = match op.checked_sub(PREDICATES.len()) {
            None => PREDICATES[op].1.contains(relation),
            Some(i) => CLASS_MASKS
                .get(i)
                .is_some_and(|mask| (mask >> class) & 1 == 1),
        };
        assert_eq!(result, u64::from(expected), "op {op} of {a:#x}, {b:#x}");
    });
}
