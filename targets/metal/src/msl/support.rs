//! The definitions that a source starts with, of which it gets those that it uses.

use crate::version::Version;
use std::collections::HashSet;

/// Apple's compiler would otherwise assume that there are no NaNs, and fuse products into sums.
/// Before MSL 3.2 only the host's options can say the former.
pub fn exact_math(msl: Version) -> &'static str {
    match msl >= (3, 2) {
        true => "#pragma METAL fp math_mode(safe)\n#pragma METAL fp contract(off)\n",
        false => "// Turn fast math off in the compile options.\n#pragma METAL fp contract(off)\n",
    }
}

/// The types through which memory is accessed as another type than it was declared with.
const ALIASED_TYPES: [&str; 5] = ["ushort", "uint", "ulong", "half", "float"];

const FUNCTIONS: [(&str, &str); 5] = [
    (
        "pointer_to",
        "\
// MLX puts a small input in constant memory, and a large one in device memory.
template <typename T, typename U>
inline const device T* pointer_to(const device U* input) { return (const device T*)input; }
template <typename T, typename U>
inline const constant T* pointer_to(const constant U* input) { return (const constant T*)input; }
",
    ),
    (
        "bf16_to_float",
        "\
inline float bf16_to_float(ushort bits) { return as_type<float>(uint(bits) << 16); }
",
    ),
    (
        "float_to_bf16",
        "\
// Rounds to nearest, ties to even. A NaN stays one.
inline ushort float_to_bf16(float x) {
  uint bits = as_type<uint>(x);
  if ((bits & 0x7fffffffu) > 0x7f800000u) return ushort((bits >> 16) | 0x40u);
  return ushort((bits + 0x7fffu + ((bits >> 16) & 1u)) >> 16);
}
",
    ),
    (
        "ieee_minimum",
        "\
// A NaN wins, and -0 is less than +0.
inline float ieee_minimum(float a, float b) {
  if (a == b) return as_type<float>(as_type<uint>(a) | as_type<uint>(b));
  return (a < b || isnan(a)) ? a : b;
}
",
    ),
    (
        "ieee_maximum",
        "\
// A NaN wins, and +0 is greater than -0.
inline float ieee_maximum(float a, float b) {
  if (a == b) return as_type<float>(as_type<uint>(a) & as_type<uint>(b));
  return (a > b || isnan(a)) ? a : b;
}
",
    ),
];

pub fn identifiers(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
}

/// Each definition that the code needs, after an empty line.
pub fn needed_by(code: &[&str]) -> String {
    let used: HashSet<&str> = code.iter().flat_map(|code| identifiers(code)).collect();
    let aliases: String = (ALIASED_TYPES.iter())
        .filter(|ty| used.contains(format!("any_{ty}").as_str()))
        .map(|ty| format!("typedef {ty} __attribute__((may_alias)) any_{ty};\n"))
        .collect();
    let functions = FUNCTIONS.iter().filter(|(name, _)| used.contains(name));
    let definitions = [aliases.as_str()].into_iter();
    (definitions.chain(functions.map(|(_, text)| *text)))
        .filter(|text| !text.is_empty())
        .flat_map(|text| ["\n", text])
        .collect()
}
