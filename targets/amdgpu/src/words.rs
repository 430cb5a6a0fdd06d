//! What the tables may say about this target.

use mlir_atomics_dialects::{
    mapping::TargetWords,
    table::{Key, Values},
};

pub const CHIP: Key = Key::new(
    "chip",
    Values::Ranked {
        rank: chip_rank,
        description: "a chip, such as gfx90a",
    },
);

/// How many lanes a wave has.
pub const WAVE: Key = Key::new("wave", Values::Words(&["32", "64"]));
/// In `cumode` a workgroup stays on one compute unit, and under `tgsplit` it may leave it.
pub const MODE: Key = Key::new("mode", Values::Words(&["cumode", "tgsplit"]));

pub const WORDS: TargetWords = TargetWords {
    dialect: "gcn",
    keys: &[CHIP, WAVE, MODE],
    spaces: &["flat", "global", "lds", "buffer"],
    orders: &["monotonic", "acquire", "release", "acq_rel", "seq_cst"],
    scopes: &[
        "singlethread",
        "wavefront",
        "workgroup",
        "cluster",
        "agent",
        "system",
    ],
    encodings: &[
        Key::new("bits", Values::Text),
        Key::new("aux", Values::Number),
        Key::new("release", Values::Text),
        Key::new("acquire", Values::Text),
        Key::new("coarse_grained", Values::Flag),
        Key::new("not_remote", Values::Flag),
        Key::new("flush", Values::Flag),
        Key::new("regroup", Values::Flag),
        Key::new("lds_only", Values::Flag),
    ],
};

/// A name is a decimal generation, then one hexadecimal digit each for the minor version and the
/// stepping. Read as one hexadecimal number, names are therefore in order.
fn chip_rank(name: &str) -> Option<u64> {
    let digits = name
        .strip_prefix("gfx")
        .filter(|digits| (3..=4).contains(&digits.len()))?;
    u64::from_str_radix(digits, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::chip_rank;

    #[test]
    fn chips_have_a_total_order() {
        let chips = [
            "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1250",
        ];
        assert!(
            chips
                .map(|chip| chip_rank(chip).unwrap())
                .is_sorted_by(|a, b| a < b)
        );
        assert_eq!(["gfx9o2", "gfx", "942"].map(chip_rank), [None; 3]);
    }
}
