//! What integer ops compute, by LLVM's language reference and MLIR's `arith` dialect.

use super::{
    machine::{Flags, Machine},
    term::{Head, Term, term, truth, under_choices},
    value::Lane,
};

/// In the order of `arith.cmpi`'s and `llvm.icmp`'s numbers.
pub const PREDICATES: [&str; 10] = [
    "eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge",
];

pub fn compare(predicate: &str, x: Term, y: Term) -> Term {
    match predicate {
        "eq" => x.equals(y),
        "ne" => !x.equals(y),
        _ => x.test(&format!("bv{predicate}"), y),
    }
}

fn apply(name: &str, x: Term, y: Term) -> Term {
    let is_cheap = matches!(name, "bvadd" | "bvsub") || x.as_literal().or(y.as_literal()).is_some();
    let operands = match name {
        "bvadd" if y.as_literal().is_some() => [x, y],
        "bvadd" | "bvmul" => [x.min(y), x.max(y)],
        _ => [x, y],
    };
    match is_cheap {
        true => operands[0].apply(name, operands[1]),
        false => term(
            Head::Costly(format!("({name} $0 $1)")),
            &operands,
            x.width(),
        ),
    }
}

/// The sum, difference or product, with enough bits to be exact.
pub fn exact(name: &str, x: Term, y: Term, is_signed: bool) -> Term {
    let width = x.width() + if name == "bvmul" { x.width() } else { 1 };
    apply(name, x.resize(width, is_signed), y.resize(width, is_signed))
}

pub fn overflows(name: &str, x: Term, y: Term, is_signed: bool) -> Term {
    let exact = exact(name, x, y, is_signed);
    !exact.equals(exact.extract(0, x.width()).resize(exact.width(), is_signed))
}

fn lowest(x: Term) -> Term {
    x.like(1).apply("bvshl", x.like((x.width() - 1).into()))
}

impl Machine {
    /// `name` has no dialect, and may be a kind of `mem.rmw`.
    pub fn integer_op(&mut self, name: &str, flags: &Flags, operands: &[Lane]) -> Option<Lane> {
        let (x, y) = (operands.first()?.bits, operands.last()?.bits);
        let (zero, one, never) = (x.like(0), x.like(1), truth(false));
        let flagged = |flag, condition: &dyn Fn() -> Term| match flags.has(flag) {
            true => condition(),
            false => never,
        };
        let wrapping = |name| {
            let signed = flagged("nsw", &|| overflows(name, x, y, true));
            let unsigned = flagged("nuw", &|| overflows(name, x, y, false));
            let result = match y.node().reads_memory {
                true => apply(name, x, y),
                false => under_choices(&[y], &|y| apply(name, x, y[0])),
            };
            (result, signed | unsigned)
        };
        let keep_if = |predicate| (compare(predicate, x, y).choose(x, y), never);
        let shift = |name, back, flag| {
            let loses_bits = flagged(flag, &|| !x.apply(name, y).apply(back, y).equals(x));
            let is_too_far = y.test("bvuge", y.like(x.width().into()));
            (x.apply(name, y), is_too_far | loses_bits)
        };
        let saturating = |name| {
            let limit = x.top_bit().choose(lowest(x), lowest(x).inverted());
            (
                overflows(name, x, y, true).choose(limit, x.apply(name, y)),
                never,
            )
        };
        let (bits, poison) = match name {
            "addi" | "add" => wrapping("bvadd"),
            "subi" | "sub" => wrapping("bvsub"),
            "muli" | "mul" => wrapping("bvmul"),
            "andi" | "and" => (x.apply("bvand", y), never),
            "nand" => (x.apply("bvnand", y), never),
            "xori" | "xor" => (x.apply("bvxor", y), never),
            "ori" | "or" => {
                let overlaps = flagged("disjoint", &|| !x.apply("bvand", y).is(0));
                (x.apply("bvor", y), overlaps)
            }
            "maxsi" | "maxs" | "smax" | "max" => keep_if("sgt"),
            "minsi" | "mins" | "smin" | "min" => keep_if("slt"),
            "maxui" | "maxu" | "umax" => keep_if("ugt"),
            "minui" | "minu" | "umin" => keep_if("ult"),
            "shli" | "shl" => {
                let (bits, unsigned) = shift("bvshl", "bvlshr", "nuw");
                (bits, unsigned | shift("bvshl", "bvashr", "nsw").1)
            }
            "shrui" | "shru" | "lshr" => shift("bvlshr", "bvshl", "exact"),
            "shrsi" | "shrs" | "ashr" => shift("bvashr", "bvshl", "exact"),
            "absi" | "abs" => {
                let is_lowest = flagged("is_int_min_poison", &|| x.equals(lowest(x)));
                (x.top_bit().choose(zero.apply("bvsub", x), x), is_lowest)
            }
            "uinc_wrap" => (
                x.test("bvuge", y).choose(zero, x.apply("bvadd", one)),
                never,
            ),
            "udec_wrap" => {
                let wraps = x.is(0) | x.test("bvugt", y);
                (wraps.choose(y, x.apply("bvsub", one)), never)
            }
            "usub_cond" => (x.test("bvuge", y).choose(x.apply("bvsub", y), x), never),
            "usub_sat" | "usub.sat" => {
                (x.test("bvuge", y).choose(x.apply("bvsub", y), zero), never)
            }
            "uadd.sat" => {
                let carries = overflows("bvadd", x, y, false);
                (carries.choose(zero.inverted(), x.apply("bvadd", y)), never)
            }
            "sadd.sat" => saturating("bvadd"),
            "ssub.sat" => saturating("bvsub"),
            _ => return self.divide(name, flags, operands),
        };
        Some(Lane::from(bits, operands).poison_if(poison))
    }

    fn divide(&mut self, name: &str, flags: &Flags, operands: &[Lane]) -> Option<Lane> {
        let &[dividend, divisor] = operands else {
            return None;
        };
        let is_signed = match name {
            "divui" | "divu" | "udiv" | "remui" | "remu" | "urem" => false,
            "divsi" | "divs" | "sdiv" | "remsi" | "rems" | "srem" => true,
            "ceildivui" | "ceildivu" => false,
            "ceildivsi" | "ceildivs" | "floordivsi" | "floordivs" => true,
            _ => return None,
        };
        let (x, y) = (dividend.bits, divisor.bits);
        let overflows = (dividend.poison | x.equals(lowest(x))) & y.inverted().is(0);
        self.undefined_if(divisor.poison | y.is(0) | (truth(is_signed) & overflows));
        let [quotient, remainder] = match is_signed {
            true => ["bvsdiv", "bvsrem"],
            false => ["bvudiv", "bvurem"],
        }
        .map(|name| term(Head::Costly(format!("({name} $0 $1)")), &[x, y], x.width()));
        let is_inexact = !remainder.is(0);
        let is_positive = !truth(is_signed) | x.top_bit().equals(y.top_bit());
        let step = |name, applies: Term| {
            (is_inexact & applies).choose(quotient.apply(name, x.like(1)), quotient)
        };
        let bits = match name {
            _ if name.contains("rem") => remainder,
            _ if name.starts_with("ceil") => step("bvadd", is_positive),
            _ if name.starts_with("floor") => step("bvsub", !is_positive),
            _ => quotient,
        };
        Some(Lane::from(bits, operands).poison_if(truth(flags.has("exact")) & is_inexact))
    }
}

/// A cast between integers, indices and pointers.
pub fn resize(name: &str, flags: &Flags, operand: Lane, width: u32) -> Option<Lane> {
    let is_signed = match name {
        "extsi" | "sext" | "index_cast" | "casts" => true,
        "extui" | "zext" | "index_castui" | "castu" | "trunci" | "trunc" => false,
        "ptrtoint" | "inttoptr" => false,
        _ => return None,
    };
    let (x, bits) = (operand.bits, operand.bits.resize(width, is_signed));
    let loses =
        |flag, is_signed| truth(flags.has(flag)) & !bits.resize(x.width(), is_signed).equals(x);
    let poison =
        loses("nsw", true) | loses("nuw", false) | (truth(flags.has("nneg")) & x.top_bit());
    Some(Lane::from(bits, &[operand]).poison_if(poison))
}
