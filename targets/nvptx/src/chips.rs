//! A target's name: a chip with its suffix, and a PTX version, as in `sm_90a,ptx=80`.

use mlir_atomics_conversions::setup::TargetRequest;
use std::fmt;

/// The chips, after the oldest PTX version that has them and their scoped atomics.
const CHIPS: [(u32, &str); 10] = [
    (63, "sm_70 sm_72 sm_75"),
    (70, "sm_80"),
    (71, "sm_86"),
    (74, "sm_87"),
    (78, "sm_89 sm_90"),
    (80, "sm_90a"),
    (86, "sm_100 sm_100a sm_101 sm_101a"),
    (87, "sm_120 sm_120a"),
    (
        88,
        "sm_100f sm_101f sm_103 sm_103a sm_103f sm_120f sm_121 sm_121a sm_121f",
    ),
    (90, "sm_88 sm_110 sm_110a sm_110f"),
];

/// For code that asks for no version, unless its chip came later.
const DEFAULT_VERSION: u32 = 87;
const NEWEST_VERSION: u32 = 90;

#[derive(Clone, Copy)]
pub struct Nvptx {
    /// With its suffix, which changes no atomic but allows other instructions.
    pub chip: &'static str,
    pub sm: u32,
    oldest_version: u32,
    asked_version: Option<u32>,
}

fn all() -> impl Iterator<Item = Nvptx> {
    let chip = |oldest_version, chip: &'static str| {
        let number = chip.trim_matches(|c: char| !c.is_ascii_digit());
        Nvptx {
            chip,
            sm: number.parse().expect("a chip has a number"),
            oldest_version,
            asked_version: None,
        }
    };
    (CHIPS.into_iter()).flat_map(move |(ptx, names)| names.split(' ').map(move |it| chip(ptx, it)))
}

fn find(chip: &str) -> Option<Nvptx> {
    all().find(|known| known.chip == chip)
}

pub fn names() -> Vec<String> {
    let mut chips = Vec::from_iter(all());
    chips.sort_by_key(|it| (it.sm, it.chip));
    chips.iter().map(ToString::to_string).collect()
}

fn known() -> String {
    format!("the NVPTX targets are {}", names().join(", "))
}

/// Reads a version as LLVM's features have it: 87 for PTX 8.7.
fn parse_version(text: &str) -> Result<u32, String> {
    match text.parse() {
        Ok(version @ (..=65 | 70..=78 | 80..=88 | NEWEST_VERSION)) => Ok(version),
        _ => Err(format!(
            "LLVM 22 has no PTX version '{text}'; its newest is {NEWEST_VERSION}, for PTX 9.0"
        )),
    }
}

impl Nvptx {
    pub fn parse(name: &str) -> Result<Self, String> {
        let Some((chip, option)) = name.split_once(',') else {
            return find(name).ok_or_else(known);
        };
        let target = find(chip).ok_or_else(known)?;
        let version = option.strip_prefix("ptx=");
        let version = parse_version(version.ok_or("the only option is ptx, as in sm_90,ptx=80")?)?;
        if version < target.oldest_version {
            return Err(format!(
                "{chip} needs ptx={} or later",
                target.oldest_version
            ));
        }
        Ok(Self {
            asked_version: Some(version),
            ..target
        })
    }

    /// The PTX version of its code.
    pub fn version(self) -> u32 {
        (self.asked_version).unwrap_or(self.oldest_version.max(DEFAULT_VERSION))
    }

    /// This target, with the suffix and the PTX version that the code asks for.
    pub fn granting(self, requests: &[TargetRequest]) -> Result<Self, String> {
        let (mut target, mut newest) = (self, 0);
        for request in requests {
            let asker = request.asker();
            let in_request = |cause| format!("in the target of {asker}, {cause}");
            if !request.triple.is_empty() && !request.triple.starts_with("nvptx64-") {
                return Err(in_request("the triple must be nvptx64's".into()));
            }
            target = target.with_suffix_of(&request.chip, &asker)?;
            for (feature, is_on) in request.features() {
                match feature.strip_prefix("ptx") {
                    Some(text) if is_on => {
                        newest = newest.max(parse_version(text).map_err(in_request)?);
                    }
                    None if is_on && feature.starts_with("sm_") => {
                        target = target.with_suffix_of(feature, &asker)?;
                    }
                    _ if request.function.is_some() => {}
                    _ => {
                        return Err(in_request(format!(
                            "the feature {feature} cannot be honoured; only a version can, as +ptx87"
                        )));
                    }
                }
            }
        }
        let needed = newest.max(target.oldest_version);
        target.asked_version = match self.asked_version {
            Some(version) if version < needed => {
                return Err(format!(
                    "the module needs ptx={needed}, but the target is {self}; choose one"
                ));
            }
            Some(version) => Some(version),
            // Upstream asks for 6.0 by default. No version from before a chip can describe it.
            None if newest < target.oldest_version => None,
            None => Some(newest).filter(|&version| version != target.version()),
        };
        Ok(target)
    }

    /// Code for a chip without a suffix runs on later ones too, so only a suffix binds the target.
    fn with_suffix_of(self, chip: &str, asker: &str) -> Result<Self, String> {
        if !chip.starts_with("sm_") || !chip.ends_with(['a', 'f']) {
            return Ok(self);
        }
        let asked = find(chip).ok_or_else(|| format!("{asker} is for {chip}, but {}", known()))?;
        // `f` code runs on the later chips of its family, and `a` allows all that `f` does.
        let is_in_family = self.sm / 10 == asked.sm / 10 && self.sm >= asked.sm;
        let granted = match chip.ends_with('f') && is_in_family {
            true if self.chip.ends_with('a') => Some(self),
            true => find(&format!("sm_{}f", self.sm)),
            false => (asked.sm == self.sm).then_some(asked),
        };
        granted.ok_or_else(|| {
            format!(
                "{asker} is for {chip}, but the target is {}; pass --target={chip}",
                self.chip
            )
        })
    }
}

impl fmt::Display for Nvptx {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.chip)?;
        (self.asked_version).map_or(Ok(()), |version| write!(f, ",ptx={version}"))
    }
}
