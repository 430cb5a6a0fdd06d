//! What the tables may say about this target.

use mlir_atomics_dialects::{
    mapping::TargetWords,
    table::{Key, Values},
};

pub const MSL: Key = Key::new(
    "msl",
    Values::Ranked {
        rank: version_rank,
        description: "a version, such as 3.2",
    },
);
pub const GPU: Key = Key::new(
    "gpu",
    Values::Ranked {
        rank: |name| name.strip_prefix("apple")?.parse().ok(),
        description: "a GPU family, such as apple8",
    },
);

pub const WORDS: TargetWords = TargetWords {
    dialect: "air",
    keys: &[MSL, GPU],
    spaces: &["global", "local"],
    orders: &["relaxed", "acquire", "release", "acq_rel", "seq_cst"],
    scopes: &["thread", "simdgroup", "threadgroup", "device"],
    encodings: &[
        Key::new("flags", Values::Number),
        Key::new("is_volatile", Values::Flag),
    ],
};

/// `4` is `4.0`.
fn version_rank(version: &str) -> Option<u64> {
    let (major, minor) = version.split_once('.').unwrap_or((version, "0"));
    let number = |text: &str| text.parse::<u32>().ok().map(u64::from);
    Some(number(major)? << 32 | number(minor)?)
}

#[cfg(test)]
mod tests {
    use super::version_rank;

    #[test]
    fn versions_are_not_decimal_fractions() {
        let versions = ["3.2", "3.10", "4", "4.1"];
        assert!(
            versions
                .map(|version| version_rank(version).unwrap())
                .is_sorted_by(|a, b| a < b)
        );
        assert_eq!(version_rank("4.l"), None);
    }
}
