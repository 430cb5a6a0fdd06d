//! The chips, and whose rows each has in the tables.

/// The chips that the tables name, each with the targets that have its rows. The tables compare
/// chips by number, and a generic target has none.
const ROWS: [(&str, &str); 11] = [
    ("gfx900", "gfx9-generic"),
    ("gfx908", "gfx908"),
    ("gfx90a", "gfx90a"),
    ("gfx942", "gfx942 gfx9-4-generic"),
    ("gfx950", "gfx950"),
    ("gfx1010", "gfx10-1-generic"),
    (
        "gfx1030",
        "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 gfx10-3-generic",
    ),
    (
        "gfx1100",
        "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx11-generic",
    ),
    ("gfx1200", "gfx1200 gfx12-generic"),
    ("gfx1201", "gfx1201"),
    ("gfx1250", "gfx1250 gfx1251"),
];

/// Each target's name, and the chip whose rows it has.
pub fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    (ROWS.into_iter()).flat_map(|(rows, names)| names.split(' ').map(move |name| (name, rows)))
}

pub fn names() -> Vec<String> {
    all().map(|(name, _)| name.into()).collect()
}

/// Why another chip is refused.
pub fn known() -> String {
    let names = names().join(", ");
    format!("cache bits differ by chip, and are known for {names}")
}
