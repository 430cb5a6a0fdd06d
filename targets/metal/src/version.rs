//! The names of Metal targets.

use std::fmt;

/// A major and a minor version.
pub type Version = (u32, u32);

/// Each MSL version, with the AIR and macOS releases that brought it.
const RELEASES: [(Version, Version, u32); 5] = [
    ((3, 0), (2, 5), 13),
    ((3, 1), (2, 6), 14),
    ((3, 2), (2, 7), 15),
    ((4, 0), (2, 8), 26),
    ((4, 1), (2, 9), 27),
];
const GPUS: [u32; 4] = [7, 8, 9, 10];
const DEFAULT_GPU: u32 = 8;

#[derive(Clone, Copy, Debug)]
pub struct Metal {
    pub msl: Version,
    pub air: Version,
    /// The Apple GPU family.
    pub gpu: u32,
}

pub fn dotted((major, minor): Version) -> String {
    format!("{major}.{minor}")
}

pub fn names() -> Vec<String> {
    RELEASES
        .map(|(msl, ..)| format!("metal-{}", dotted(msl)))
        .into()
}

impl Metal {
    /// Reads what follows `metal-`, such as `3.2,air=2.9,gpu=apple9`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut parts = text.split(',');
        let version = parts.next().unwrap_or_default();
        let (msl, first_air, _) = (RELEASES.into_iter())
            .find(|&(msl, ..)| dotted(msl) == version)
            .ok_or_else(|| format!("the Metal targets are {}", names().join(", ")))?;
        let mut metal = Metal {
            msl,
            air: first_air,
            gpu: DEFAULT_GPU,
        };
        for part in parts {
            match part.split_once('=') {
                Some(("air", air)) => {
                    let mut allowed = RELEASES.iter().map(|release| release.1);
                    metal.air = allowed
                        .find(|&version| version >= first_air && dotted(version) == air)
                        .ok_or_else(|| {
                            format!("MSL {version} takes AIR {} to 2.9", dotted(first_air))
                        })?;
                }
                Some(("gpu", gpu)) => {
                    metal.gpu = (GPUS.into_iter())
                        .find(|family| format!("apple{family}") == gpu)
                        .ok_or("the GPU families are apple7 to apple10")?;
                }
                _ => return Err(format!("`{part}` is neither air=VERSION nor gpu=FAMILY")),
            }
        }
        Ok(metal)
    }

    /// The first macOS release that loads this AIR version.
    pub fn macos(self) -> u32 {
        let release = RELEASES.iter().find(|release| release.1 == self.air);
        release.map_or(0, |release| release.2)
    }
}

impl fmt::Display for Metal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "metal-{}", dotted(self.msl))?;
        if !RELEASES.contains(&(self.msl, self.air, self.macos())) {
            write!(f, ",air={}", dotted(self.air))?;
        }
        if self.gpu != DEFAULT_GPU {
            write!(f, ",gpu=apple{}", self.gpu)?;
        }
        Ok(())
    }
}
