//! A target's name: a chip, its features as in AMD's target ids, and a code object version.
//!
//! An example with all three is `gfx942:sramecc+:xnack-,abi=500`.

use crate::chips;
use mlir_atomics_conversions::setup::TargetRequest;
use mlir_atomics_llvm::module::cpu_has;
use std::{collections::BTreeMap, fmt};

pub const TRIPLE: &str = "amdgcn-amd-amdhsa";
/// The code object version that LLVM writes by default, and the first with generic targets.
pub const DEFAULT_ABI: u32 = 600;

pub const CU_MODE: &str = "cumode";
pub const THREADGROUP_SPLIT: &str = "tgsplit";
pub const WAVE_64: &str = "wavefrontsize64";
/// The features that change how atomics are lowered.
const MODES: [&str; 3] = [CU_MODE, THREADGROUP_SPLIT, WAVE_64];
/// The features that a code object's target id states. Without one, it suits either setting.
const ID_FEATURES: [&str; 2] = ["sramecc", "xnack"];
/// Features that change no atomic, and only need to reach LLVM.
const OTHER_FEATURES: [&str; 4] = [
    "fma-mix-insts",
    "packed-fp32-ops",
    "precise-memory",
    "real-true16",
];

#[derive(Clone)]
pub struct Amdgpu {
    /// As LLVM knows it.
    pub processor: &'static str,
    /// The chip whose rows it has in the tables.
    pub chip: &'static str,
    /// Those that were asked for, where the chip has a choice.
    pub features: BTreeMap<&'static str, bool>,
    /// The code object version, if one was asked for.
    pub abi: Option<u32>,
}

/// The name that we keep a feature by, and its setting. The two sizes of wave are one feature.
pub fn canonical((name, is_on): (&str, bool)) -> Option<(&'static str, bool)> {
    if name == "wavefrontsize32" {
        return Some((WAVE_64, !is_on));
    }
    let mut known = MODES.into_iter().chain(ID_FEATURES).chain(OTHER_FEATURES);
    Some((known.find(|&known| known == name)?, is_on))
}

/// A feature as LLVM writes it.
pub fn spelled(name: &str, is_on: bool) -> String {
    match (name, is_on) {
        (WAVE_64, false) => "+wavefrontsize32".into(),
        (_, true) => format!("+{name}"),
        (_, false) => format!("-{name}"),
    }
}

impl Amdgpu {
    pub fn parse(name: &str) -> Result<Self, String> {
        let (id, option) = (name.split_once(',')).map_or((name, None), |(id, it)| (id, Some(it)));
        let mut parts = id.split(':');
        let wanted = parts.next().unwrap_or_default();
        let found = chips::all().find(|&(name, _)| name == wanted);
        let (processor, chip) = found.ok_or_else(chips::known)?;
        let mut target = Self {
            processor,
            chip,
            features: BTreeMap::new(),
            abi: None,
        };
        for part in parts {
            let on = part.strip_suffix('+').map(|name| (name, true));
            let feature = on.or(part.strip_suffix('-').map(|name| (name, false)));
            target.set_feature(feature.ok_or("a feature ends in + or -, as in gfx942:xnack-")?)?;
        }
        if let Some(option) = option {
            let version = option.strip_prefix("abi=");
            target.set_abi(version.ok_or("the only option is abi, as in gfx942,abi=500")?)?;
        }
        Ok(target)
    }

    pub fn is_generic(&self) -> bool {
        self.processor.ends_with("-generic")
    }

    pub fn wave_lanes(&self) -> u32 {
        if self.is_in_mode(WAVE_64) { 64 } else { 32 }
    }

    pub fn is_in_mode(&self, mode: &str) -> bool {
        let asked = self.features.get(mode).copied();
        asked.or(self.only_setting(mode)).unwrap_or(false)
    }

    /// The feature's setting, if the chip has no other.
    fn only_setting(&self, feature: &str) -> Option<bool> {
        let (is_gfx9, is_gfx1250) = (self.chip.starts_with("gfx9"), self.chip == "gfx1250");
        let has = |feature: &str| cpu_has(TRIPLE, self.processor, feature) == Some(true);
        match feature {
            // These have no workgroup processors.
            CU_MODE => (is_gfx9 || is_gfx1250).then_some(true),
            WAVE_64 => (is_gfx9 || is_gfx1250).then_some(is_gfx9),
            THREADGROUP_SPLIT => {
                (!matches!(self.chip, "gfx90a" | "gfx942" | "gfx950")).then_some(false)
            }
            "sramecc" | "xnack" => (!has(&format!("{feature}-support"))).then_some(false),
            "precise-memory" => None,
            "real-true16" => (!has("true16")).then_some(false),
            _ => (!has(feature)).then_some(false),
        }
    }

    fn set_feature(&mut self, asked: (&str, bool)) -> Result<(), String> {
        let processor = self.processor;
        let text = format!("{}{}", if asked.1 { '+' } else { '-' }, asked.0);
        let Some((name, is_on)) = canonical(asked) else {
            // Front ends list what the chip has anyway.
            if asked.1 && cpu_has(TRIPLE, processor, asked.0) == Some(true) {
                return Ok(());
            }
            let known = [&MODES[..], &ID_FEATURES, &OTHER_FEATURES].concat();
            return Err(format!(
                "the feature {text} cannot be honoured; those that can are {}",
                known.join(", ")
            ));
        };
        match self.only_setting(name) {
            Some(only) if only == is_on => Ok(()),
            Some(_) => Err(format!("{processor} cannot have {text}; leave it out")),
            None if *self.features.entry(name).or_insert(is_on) == is_on => Ok(()),
            None => Err(format!(
                "{text} contradicts {}, which is asked for too; choose one",
                spelled(name, !is_on)
            )),
        }
    }

    fn set_abi(&mut self, version: &str) -> Result<(), String> {
        let version = match version {
            "500" if self.is_generic() => return Err("a generic target needs abi 600".into()),
            "500" => 500,
            "600" => 600,
            _ => return Err(format!("abi {version} is not supported; use 500 or 600")),
        };
        match self.abi.replace(version) {
            Some(other) if other != version => Err(format!(
                "abi {version} contradicts abi {other}, which is asked for too; choose one"
            )),
            _ => Ok(()),
        }
    }

    /// This target, with all that the code asks for.
    pub fn granting(&self, requests: &[TargetRequest]) -> Result<Self, String> {
        // Code for another architecture is refused for its triple.
        let is_ours =
            |request: &&TargetRequest| request.chip.is_empty() || request.chip.starts_with("gfx");
        let requests = Vec::from_iter(requests.iter().filter(is_ours));
        let mut joined = self.clone();
        for request in &requests {
            joined.grant(request)?;
        }
        // A function that says nothing of a mode means the default, and not its neighbour's choice.
        for request in &requests {
            let mut alone = self.clone();
            alone.grant(request)?;
            let differs = |mode: &&str| alone.is_in_mode(mode) != joined.is_in_mode(mode);
            if let Some(mode) = MODES.into_iter().find(differs) {
                return Err(format!(
                    "{} lacks +{mode}, which another function asks for; give each its own \
                     module, or use the target {}:{mode}+ for both",
                    request.asker(),
                    self.processor
                ));
            }
        }
        // A mode that is off is the default, and needs no mention.
        joined.features.retain(|name, is_on| {
            *is_on || !MODES.contains(name) || self.features.contains_key(name)
        });
        Ok(joined)
    }

    fn grant(&mut self, request: &TargetRequest) -> Result<(), String> {
        let (asker, chip) = (request.asker(), &request.chip);
        if !chip.is_empty() && chip != self.processor {
            return Err(match chips::all().any(|(name, _)| name == chip) {
                true => format!(
                    "{asker} is for {chip}, but the target is {}; pass --target={chip}",
                    self.processor
                ),
                false => format!("{asker} is for {chip}, but {}", chips::known()),
            });
        }
        (self.grant_settings(request)).map_err(|cause| format!("in the target of {asker}, {cause}"))
    }

    fn grant_settings(&mut self, request: &TargetRequest) -> Result<(), String> {
        if !request.triple.is_empty() && !request.triple.starts_with(TRIPLE) {
            return Err(format!("the triple must be {TRIPLE}"));
        }
        let flags = (request.flags.iter()).filter_map(|flag| match flag.as_str() {
            "wave64" => Some((WAVE_64, true)),
            "no_wave64" => Some(("wavefrontsize32", true)),
            _ => None,
        });
        // As in LLVM, a feature's last mention counts.
        for feature in BTreeMap::from_iter(request.features())
            .into_iter()
            .chain(flags)
        {
            let is_shared = |(name, _): (&str, bool)| !OTHER_FEATURES.contains(&name);
            if request.function.is_none() || canonical(feature).is_some_and(is_shared) {
                self.set_feature(feature)?;
            }
        }
        match request.abi.as_str() {
            "" => Ok(()),
            version => self.set_abi(version),
        }
    }
}

impl fmt::Display for Amdgpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.processor)?;
        for (name, &is_on) in &self.features {
            write!(f, ":{name}{}", if is_on { '+' } else { '-' })?;
        }
        self.abi.map_or(Ok(()), |abi| write!(f, ",abi={abi}"))
    }
}
