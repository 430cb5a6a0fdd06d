//! The names of AArch64 targets: a CPU and a system.

use crate::words::FEATURES;
use mlir_atomics_llvm::module::cpu_has;
use std::fmt;

/// LLVM calls this CPU `generic`, which is also a name of x86's.
const BASELINE: &str = "armv8.0";
const LLVM_BASELINE: &str = "generic";

pub const LISTED: [&str; 15] = [
    BASELINE,
    "a64fx",
    "neoverse-n1",
    "neoverse-n2",
    "neoverse-v1",
    "neoverse-v2",
    "neoverse-v3",
    "grace",
    "gb10",
    "olympus",
    "apple-m1",
    "apple-m2",
    "apple-m3",
    "apple-m4",
    "apple-m5",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum System {
    Linux,
    MacOs,
}

impl System {
    pub fn name(self) -> &'static str {
        match self {
            Self::Linux => "linux",
            Self::MacOs => "macos",
        }
    }

    /// macOS 11 is the first on Arm. Without a version, an object records none.
    pub fn triple(self) -> &'static str {
        match self {
            Self::Linux => "aarch64-unknown-linux-gnu",
            Self::MacOs => "arm64-apple-macos11",
        }
    }

    /// The system whose calling convention and object format a triple asks for.
    pub fn of_triple(triple: &str) -> Option<Self> {
        let mut parts = triple.split('-');
        // `arm64e` signs its pointers.
        if !matches!(parts.next(), Some("aarch64" | "arm64")) {
            return None;
        }
        let rest = Vec::from_iter(parts.filter(|part| !matches!(*part, "unknown" | "none" | "")));
        let names = |system| rest.iter().any(|part| part.starts_with(system));
        // Android keeps a register for itself.
        let is_linux = names("linux") && !names("android");
        if is_linux || matches!(rest[..], [] | ["elf"]) {
            Some(Self::Linux)
        } else {
            (names("macos") || names("darwin")).then_some(Self::MacOs)
        }
    }
}

pub struct AArch64 {
    /// As the user wrote it.
    cpu: String,
    pub system: System,
    /// Those of [`FEATURES`] that the CPU has.
    pub features: Vec<&'static str>,
}

/// `None` for a CPU that LLVM does not know.
pub fn llvm_cpu_has(cpu: &str, feature: &str) -> Option<bool> {
    cpu_has(System::Linux.triple(), cpu, feature)
}

impl AArch64 {
    /// Reads a name such as `apple-m1,os=macos`. Gives `None` if it starts with no AArch64 CPU.
    pub fn parse(name: &str) -> Option<Result<Self, String>> {
        let mut parts = name.split(',');
        let cpu = parts.next().filter(|cpu| *cpu != LLVM_BASELINE)?;
        let mut target = Self {
            cpu: cpu.into(),
            system: System::Linux,
            features: Vec::new(),
        };
        for feature in FEATURES {
            if llvm_cpu_has(target.llvm_cpu(), feature)? {
                target.features.push(feature);
            }
        }
        for option in parts {
            target.system = match option {
                "os=linux" => System::Linux,
                "os=macos" => System::MacOs,
                _ => return Some(Err(format!("`{option}` is neither os=linux nor os=macos"))),
            };
        }
        Some(Ok(target))
    }

    pub fn llvm_cpu(&self) -> &str {
        match self.cpu.as_str() {
            BASELINE => LLVM_BASELINE,
            cpu => cpu,
        }
    }

    pub fn has(&self, feature: &str) -> bool {
        self.features.contains(&feature)
    }

    /// The name of the target with this CPU and that system.
    pub fn name_on(&self, system: System) -> String {
        match system {
            System::Linux => self.cpu.clone(),
            System::MacOs => format!("{},os={}", self.cpu, system.name()),
        }
    }
}

impl fmt::Display for AArch64 {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name_on(self.system))
    }
}
