//! The file that holds the kernels' modules. docs/metallib.md shows its layout.

use crate::version::Version;
use sha2::{Digest, Sha256};

const HEADER_SIZE: usize = 88;
const END: &[u8] = b"ENDT";
/// A group of tags that has none: its size, and its end.
const EMPTY_GROUP: &[u8] = b"\x08\0\0\0ENDT";

pub struct Entry {
    pub name: String,
    pub bitcode: Vec<u8>,
}

pub struct Versions {
    pub macos: u32,
    pub air: Version,
    pub msl: Version,
}

pub fn pack(entries: &[Entry], versions: &Versions) -> Result<Vec<u8>, String> {
    const KERNEL: u8 = 2;
    let Versions { air, msl, macos } = *versions;
    let mut version_numbers = Vec::new();
    for number in [air.0, air.1, msl.0, msl.1] {
        version_numbers.extend(narrow::<u16>(number as usize, "a version")?.to_le_bytes());
    }

    let (mut list, mut metadata, mut modules) = (Vec::new(), Vec::new(), Vec::new());
    for entry in entries {
        let module = wrap(&entry.bitcode)?;
        let offsets = [metadata.len(), metadata.len(), modules.len()].map(wide);
        let tags = [
            tag(b"NAME", &[entry.name.as_bytes(), b"\0"].concat())?,
            tag(b"TYPE", &[KERNEL])?,
            tag(b"HASH", &Sha256::digest(&module))?,
            tag(b"OFFT", &offsets.concat())?,
            tag(b"VERS", &version_numbers)?,
            tag(b"MDSZ", &wide(module.len()))?,
            END.into(),
        ]
        .concat();
        list.extend((tags.len() as u32 + 4).to_le_bytes());
        list.extend(tags);
        metadata.extend(EMPTY_GROUP);
        modules.extend(module);
    }
    // Metal caches pipelines by the UUID, so it must follow the content, of which the list has hashes.
    let extension = [&tag(b"UUID", &Sha256::digest(&list)[..16])?, END].concat();
    let count = narrow::<u32>(entries.len(), "the number of kernels")?.to_le_bytes();

    let public_at = HEADER_SIZE + count.len() + list.len() + extension.len();
    let private_at = public_at + metadata.len();
    let modules_at = private_at + metadata.len();
    let mut file = signature(macos);
    file.extend(wide(modules_at + modules.len()));
    for (offset, section) in [
        (HEADER_SIZE, &list),
        (public_at, &metadata),
        (private_at, &metadata),
        (modules_at, &modules),
    ] {
        file.extend([offset, section.len()].map(wide).concat());
    }
    for part in [
        &count[..],
        &list,
        &extension,
        &metadata,
        &metadata,
        &modules,
    ] {
        file.extend(part);
    }
    Ok(file)
}

/// The first 16 bytes, which say that this is an executable library for macOS.
fn signature(macos: u32) -> Vec<u8> {
    let format_revision = match macos {
        ..=14 => 7,
        15 => 8,
        _ => 9,
    };
    let numbers: [u16; 6] = [0x8001, 2, format_revision, 0x8100, macos as u16, 0];
    [&b"MTLB"[..], &numbers.map(u16::to_le_bytes).concat()].concat()
}

/// Puts the header before bitcode that LLVM writes for Apple's systems, and pads the whole.
fn wrap(bitcode: &[u8]) -> Result<Vec<u8>, String> {
    let (magic, version, offset, any_cpu) = (0x0B17_C0DE, 0, 20, u32::MAX);
    let length = narrow(bitcode.len(), "a kernel")?;
    let header = [magic, version, offset, length, any_cpu].map(u32::to_le_bytes);
    let mut module = [&header.concat(), bitcode].concat();
    module.resize(module.len().next_multiple_of(16), 0);
    Ok(module)
}

fn tag(name: &[u8; 4], data: &[u8]) -> Result<Vec<u8>, String> {
    let length: u16 = narrow(data.len(), "a kernel's name")?;
    Ok([&name[..], &length.to_le_bytes(), data].concat())
}

fn wide(number: usize) -> [u8; 8] {
    (number as u64).to_le_bytes()
}

fn narrow<T: TryFrom<usize>>(number: usize, what: &str) -> Result<T, String> {
    T::try_from(number).map_err(|_| format!("{what} is too large for a metallib"))
}
