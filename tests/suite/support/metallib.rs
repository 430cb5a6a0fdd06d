//! Reads a metallib. It shares no code with the writer, and panics on anything out of place.

use sha2::{Digest, Sha256};

pub struct Metallib {
    /// The major and minor version of the container.
    pub format: [u64; 2],
    pub macos: u64,
    pub uuid: Vec<u8>,
    pub kernels: Vec<Kernel>,
}

pub struct Kernel {
    pub name: String,
    /// Major and minor of AIR, then of MSL.
    pub versions: [u64; 4],
    /// With its wrapper, as LLVM's tools take it.
    pub bitcode: Vec<u8>,
}

/// The name and the bitcode of each kernel.
pub fn kernels(file: &[u8]) -> Vec<(String, Vec<u8>)> {
    let kernels = Metallib::parse(file).kernels.into_iter();
    Vec::from_iter(kernels.map(|kernel| (kernel.name, kernel.bitcode)))
}

/// The bytes that are still to be read.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, count: u64) -> &'a [u8] {
        let taken;
        (taken, self.0) = (self.0.split_at_checked(count as usize)).expect("it ends too soon");
        taken
    }

    fn number(&mut self, bytes: u64) -> u64 {
        let digits = self.take(bytes).iter().rev();
        digits.fold(0, |number, &byte| (number << 8) | u64::from(byte))
    }

    fn numbers<const N: usize>(&mut self, bytes: u64) -> [u64; N] {
        std::array::from_fn(|_| self.number(bytes))
    }

    /// The data of the next tag, which must have this name.
    fn tag(&mut self, name: &str) -> Reader<'a> {
        assert_eq!(self.take(4), name.as_bytes());
        let length = self.number(2);
        Reader(self.take(length))
    }

    /// A group of tags. Its size counts itself.
    fn group(&mut self) -> Reader<'a> {
        let size = self.number(4);
        Reader(self.take(size - 4))
    }

    fn end_of_tags(self) {
        assert_eq!(self.0, b"ENDT");
    }
}

impl Metallib {
    pub fn parse(file: &[u8]) -> Self {
        let mut header = Reader(file);
        assert_eq!(header.take(6), b"MTLB\x01\x80");
        let format = header.numbers(2);
        assert_eq!(header.take(2), [0, 0x81]);
        let [macos, macos_minor] = header.numbers(2);
        assert_eq!((macos_minor, header.number(8)), (0, file.len() as u64));
        let [list, public, private, modules] = [(); 4].map(|()| {
            let [offset, size] = header.numbers(8).map(|number| number as usize);
            offset..offset + size
        });
        let starts = [list.start, private.start, modules.start, file.len()];
        assert_eq!(starts, [88, public.end, private.end, modules.end]);

        // The list's size leaves out its count.
        let mut entries = Reader(&file[list.start..list.end + 4]);
        let mut extension = Reader(&file[list.end + 4..public.start]);
        let uuid = extension.tag("UUID").0.to_vec();
        assert_eq!(uuid.len(), 16);
        extension.end_of_tags();

        let sections = [public, private, modules].map(|range| &file[range]);
        let count = entries.number(4);
        let kernels = Vec::from_iter((0..count).map(|_| kernel(entries.group(), sections)));
        assert!(entries.0.is_empty());
        let sizes = kernels.iter().map(|kernel| kernel.bitcode.len());
        assert_eq!(sizes.sum::<usize>(), sections[2].len());
        Self {
            format,
            macos,
            uuid,
            kernels,
        }
    }
}

fn kernel(mut tags: Reader, sections: [&[u8]; 3]) -> Kernel {
    let name = tags.tag("NAME").0.strip_suffix(b"\0").unwrap();
    assert_eq!(tags.tag("TYPE").0, [2]);
    let hash = tags.tag("HASH").0;
    let offsets: [u64; 3] = tags.tag("OFFT").numbers(8);
    let versions = tags.tag("VERS").numbers(2);
    let size = tags.tag("MDSZ").number(8);
    tags.end_of_tags();

    let part = |index: usize| Reader(&sections[index][offsets[index] as usize..]);
    part(0).group().end_of_tags();
    part(1).group().end_of_tags();
    let bitcode = part(2).take(size);
    assert_eq!(hash, &Sha256::digest(bitcode)[..], "the hash is wrong");

    let mut wrapper = Reader(bitcode);
    let [magic, version, offset, length, cpu] = wrapper.numbers(4);
    assert_eq!(
        [magic, version, offset, cpu],
        [0x0B17C0DE, 0, 20, 0xFFFFFFFF]
    );
    assert!(wrapper.take(length).starts_with(b"BC\xC0\xDE"));
    assert!(
        size.is_multiple_of(16) && wrapper.0.len() < 16 && wrapper.0.iter().all(|&byte| byte == 0)
    );
    Kernel {
        name: String::from_utf8(name.to_vec()).unwrap(),
        versions,
        bitcode: bitcode.to_vec(),
    }
}
