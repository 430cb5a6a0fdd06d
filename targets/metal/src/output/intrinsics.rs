//! Replaces the LLVM intrinsics that Apple's compiler lacks. The optimiser makes some of them.

use mlir_atomics_llvm::module::{Declaration, Module};

#[derive(Clone, Copy, PartialEq)]
enum Treatment {
    Keep,
    /// A hint, whose calls can go.
    Erase,
    /// AIR has a function of that name.
    UseAir,
    Expand,
}

const TREATMENTS: [(Treatment, &str); 4] = [
    (
        Treatment::Keep,
        "abs bitreverse bswap ceil copysign ctlz ctpop cttz expect fabs floor fma fmuladd fshl fshr \
         maxnum memcpy memmove memset minnum rint round sadd.sat sadd.with.overflow smax smin \
         smul.with.overflow sqrt ssub.sat ssub.with.overflow trap trunc uadd.sat uadd.with.overflow \
         umax umin umul.with.overflow usub.sat usub.with.overflow",
    ),
    (
        Treatment::Erase,
        "assume experimental.noalias.scope.decl lifetime dbg",
    ),
    (
        Treatment::UseAir,
        "acos asin atan atan2 cos cosh exp exp10 exp2 log log10 log2 pow sin sinh tan tanh",
    ),
    (
        Treatment::Expand,
        "is.fpclass maximum maximumnum minimum minimumnum roundeven scmp ucmp vector.reduce",
    ),
];

/// The treatment of an intrinsic, named without `llvm.`, and its name without types.
fn treatment(name: &str) -> Result<(Treatment, &'static str), String> {
    let is_stem = |stem: &&str| {
        let rest = name.strip_prefix(stem);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    (TREATMENTS.into_iter())
        .find_map(|(treatment, stems)| Some((treatment, stems.split(' ').find(is_stem)?)))
        .ok_or_else(|| format!("Metal has no `llvm.{name}`: compute it with simpler ops"))
}

pub fn check(name: &str) -> Result<(), String> {
    treatment(name).map(drop)
}

pub fn replace(module: &mut Module) -> Result<(), String> {
    let mut definitions = String::new();
    for declared in module.declarations() {
        let Some(name) = declared.name.strip_prefix("llvm.") else {
            continue;
        };
        if !module.is_called(&declared.name) {
            module.erase_with_calls(&declared.name);
            continue;
        }
        match treatment(name)? {
            (Treatment::Keep, _) => {}
            (Treatment::Erase, _) => module.erase_with_calls(&declared.name),
            (Treatment::UseAir, _) => module.rename(&declared.name, &format!("air.{name}")),
            (Treatment::Expand, stem) => {
                module.rename(&declared.name, &format!("expanded.{name}"));
                definitions += &define(name, stem, &declared);
            }
        }
    }
    if definitions.is_empty() {
        return Ok(());
    }
    module.link_text(&definitions)?;
    module.run_passes("always-inline,function(instsimplify)", None)?;
    // A reduction's steps may be intrinsics that need expanding themselves.
    replace(module)
}

/// A definition whose parameters are `%a` and `%b`, and whose body computes `%result`.
fn define(name: &str, stem: &str, declared: &Declaration) -> String {
    let (result, ty) = (&declared.result, Shape::of(&declared.parameters[0]));
    let body = match stem {
        "minimum" => extremum(ty, "olt", "or"),
        "maximum" => extremum(ty, "ogt", "and"),
        "minimumnum" => number_extremum(ty, "minimum"),
        "maximumnum" => number_extremum(ty, "maximum"),
        "roundeven" => format!("%result = call {result} @llvm.rint({result} %a)"),
        "scmp" | "ucmp" => three_way(ty, &stem[..1], result),
        "is.fpclass" => class_test(ty),
        _ => reduction(name.split('.').nth(2).unwrap_or_default(), declared),
    };
    let parameters = declared.parameters.iter().zip(["%a", "%b"]);
    let parameters: Vec<String> = parameters
        .map(|(ty, name)| format!("{ty} {name}"))
        .collect();
    format!(
        "define linkonce_odr {result} @expanded.{name}({}) alwaysinline {{
           {body}
           ret {result} %result
         }}\n",
        parameters.join(", ")
    )
}

/// A scalar or vector type, as LLVM writes it.
#[derive(Clone, Copy)]
struct Shape<'a> {
    text: &'a str,
    lanes: Option<u32>,
    element: &'a str,
}

impl<'a> Shape<'a> {
    fn of(text: &'a str) -> Self {
        let parts = text.trim_matches(['<', '>']).split_once(" x ");
        Self {
            text,
            lanes: parts.and_then(|(lanes, _)| lanes.parse().ok()),
            element: parts.map_or(text, |(_, element)| element),
        }
    }

    fn integers(self, bits: u32) -> String {
        (self.lanes).map_or(format!("i{bits}"), |lanes| format!("<{lanes} x i{bits}>"))
    }

    /// The width of a float, and of its fraction.
    fn float_bits(self) -> (u32, u32) {
        match self.element {
            "half" => (16, 10),
            "bfloat" => (16, 7),
            "double" => (64, 52),
            _ => (32, 23),
        }
    }

    fn constant(self, bits: u32, value: u64) -> String {
        (self.lanes).map_or(value.to_string(), |_| format!("splat (i{bits} {value})"))
    }
}

/// A NaN wins. Equal values differ at most in a zero's sign, which `merge` picks.
fn extremum(shape: Shape, wins: &str, merge: &str) -> String {
    let (ty, flag) = (shape.text, shape.integers(1));
    let int = shape.integers(shape.float_bits().0);
    format!(
        "%wins = fcmp {wins} {ty} %a, %b
         %nan = fcmp uno {ty} %a, %a
         %first = or {flag} %wins, %nan
         %picked = select {flag} %first, {ty} %a, {ty} %b
         %a.bits = bitcast {ty} %a to {int}
         %b.bits = bitcast {ty} %b to {int}
         %merged.bits = {merge} {int} %a.bits, %b.bits
         %merged = bitcast {int} %merged.bits to {ty}
         %equal = fcmp oeq {ty} %a, %b
         %result = select {flag} %equal, {ty} %merged, {ty} %picked"
    )
}

/// A NaN loses.
fn number_extremum(shape: Shape, intrinsic: &str) -> String {
    let (ty, flag) = (shape.text, shape.integers(1));
    format!(
        "%a.nan = fcmp uno {ty} %a, %a
         %b.nan = fcmp uno {ty} %b, %b
         %x = select {flag} %a.nan, {ty} %b, {ty} %a
         %y = select {flag} %b.nan, {ty} %a, {ty} %b
         %result = call {ty} @llvm.{intrinsic}({ty} %x, {ty} %y)"
    )
}

fn three_way(shape: Shape, sign: &str, result: &str) -> String {
    let (ty, flag) = (shape.text, shape.integers(1));
    format!(
        "%above = icmp {sign}gt {ty} %a, %b
         %below = icmp {sign}lt {ty} %a, %b
         %plus = zext {flag} %above to {result}
         %minus = zext {flag} %below to {result}
         %result = sub {result} %plus, %minus"
    )
}

/// Each of the ten classes in the mask `%b` is a range of bit patterns.
fn class_test(shape: Shape) -> String {
    let (bits, fraction) = shape.float_bits();
    let (sign, normal) = (1u64 << (bits - 1), 1 << fraction);
    let (infinity, quiet) = (sign - normal, sign - normal / 2);
    let magnitudes = [
        (0, 1),
        (1, normal),
        (normal, infinity),
        (infinity, infinity + 1),
    ];
    let nans = [(infinity + 1, quiet), (quiet, sign)].map(|range| ("%magnitude", range));
    let negative = magnitudes
        .into_iter()
        .rev()
        .map(|range| ("%negated", range));
    let classes =
        (nans.into_iter().chain(negative)).chain(magnitudes.map(|range| ("%bits", range)));

    let (ty, int, flag) = (shape.text, shape.integers(bits), shape.integers(1));
    let constant = |value| shape.constant(bits, value);
    let mut body = format!(
        "%bits = bitcast {ty} %a to {int}
         %negated = xor {int} %bits, {}
         %magnitude = and {int} %bits, {}\n",
        constant(sign),
        constant(sign - 1),
    );
    let mut found = "zeroinitializer".to_owned();
    for (i, (value, (start, end))) in classes.enumerate() {
        body += &format!(
            "%mask{i} = lshr i32 %b, {i}
             %asked{i} = trunc i32 %mask{i} to i1
             %offset{i} = sub {int} {value}, {}
             %is{i} = icmp ult {int} %offset{i}, {}
             %hit{i} = select i1 %asked{i}, {flag} %is{i}, {flag} zeroinitializer
             %found{i} = or {flag} {found}, %hit{i}\n",
            constant(start),
            constant(end - start),
        );
        found = format!("%found{i}");
    }
    body + &format!("%result = bitcast {flag} {found} to {flag}")
}

/// Combines the lanes in order, after the start value of a float sum or product.
fn reduction(kind: &str, declared: &Declaration) -> String {
    let has_start = declared.parameters.len() == 2;
    let shape = Shape::of(&declared.parameters[usize::from(has_start)]);
    let (vector, mut total) = if has_start {
        ("%b", "%a".to_owned())
    } else {
        ("%a", "%lane0".into())
    };
    let ty = shape.element;
    let mut body = String::new();
    for i in 0..shape.lanes.unwrap_or(1) {
        body += &format!(
            "%lane{i} = extractelement {} {vector}, i32 {i}\n",
            shape.text
        );
        if i == 0 && !has_start {
            continue;
        }
        let call = |name| format!("call {ty} @llvm.{name}({ty} {total}, {ty} %lane{i})");
        let step = match kind {
            "fmin" => call("minnum"),
            "fmax" => call("maxnum"),
            "fminimum" | "fmaximum" => call(&kind[1..]),
            "smin" | "smax" | "umin" | "umax" => call(kind),
            _ => format!("{kind} {ty} {total}, %lane{i}"),
        };
        total = format!("%total{i}");
        body += &format!("{total} = {step}\n");
    }
    body + &format!("%result = bitcast {ty} {total} to {ty}")
}
