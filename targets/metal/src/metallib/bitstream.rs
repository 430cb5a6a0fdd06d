//! LLVM's bitstream: nested blocks of records, packed without regard to bytes.

/// The bits that say what comes next in a block, outside all blocks and inside one.
const OUTER_TAG_BITS: u32 = 2;
const INNER_TAG_BITS: u32 = 3;

const END_BLOCK: u64 = 0;
const START_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const PLAIN_RECORD: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;

#[derive(Clone, Copy)]
pub enum Block {
    Module = 8,
    AttributeLists = 9,
    AttributeGroups = 10,
    Constants = 11,
    Function = 12,
    Identification = 13,
    Metadata = 15,
    Types = 17,
    Strings = 23,
}

pub struct Bitstream {
    bytes: Vec<u8>,
    /// The bits that do not fill a byte yet.
    pending: u64,
    pending_bits: u32,
    tag_bits: u32,
}

/// Text as a record's fields.
pub fn characters(text: &(impl AsRef<[u8]> + ?Sized)) -> impl Iterator<Item = u64> {
    text.as_ref().iter().map(|&byte| byte.into())
}

/// A signed number as a field, whose lowest bit is the sign.
pub fn signed(number: i64) -> u64 {
    number.unsigned_abs() << 1 | u64::from(number < 0)
}

/// An alignment as a field, in which zero stands for none.
pub fn alignment(bytes: Option<u32>) -> Result<u64, String> {
    match bytes.map(u32::ilog2) {
        None => Ok(0),
        Some(exponent @ ..=29) => Ok(u64::from(exponent) + 1),
        Some(_) => Err("a metallib cannot hold so large an alignment: lower it".into()),
    }
}

impl Bitstream {
    pub fn new() -> Self {
        Self {
            bytes: b"BC\xC0\xDE".to_vec(),
            pending: 0,
            pending_bits: 0,
            tag_bits: OUTER_TAG_BITS,
        }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    pub fn block(&mut self, block: Block, fill: impl FnOnce(&mut Self)) {
        self.fixed(START_BLOCK, self.tag_bits);
        self.variable(block as u64, 8);
        self.variable(INNER_TAG_BITS.into(), 4);
        self.fill_word();
        let length_at = self.bytes.len();
        self.bytes.extend([0; 4]);

        let outer = std::mem::replace(&mut self.tag_bits, INNER_TAG_BITS);
        fill(self);
        self.fixed(END_BLOCK, self.tag_bits);
        self.fill_word();
        self.tag_bits = outer;

        let words = ((self.bytes.len() - length_at) / 4 - 1) as u32;
        self.bytes[length_at..][..4].copy_from_slice(&words.to_le_bytes());
    }

    pub fn record(&mut self, code: u64, fields: impl IntoIterator<Item = u64>) {
        let fields = Vec::from_iter(fields);
        self.fixed(PLAIN_RECORD, self.tag_bits);
        for number in [code, fields.len() as u64].into_iter().chain(fields) {
            self.variable(number, 6);
        }
    }

    /// A record of raw bytes. It needs an abbreviation, so a block may have only one.
    pub fn blob(&mut self, code: u64, bytes: &[u8]) {
        const BLOB_ENCODING: u64 = 5;
        // The abbreviation has two operands: the code as a literal, and the blob.
        self.fixed(DEFINE_ABBREVIATION, self.tag_bits);
        self.variable(2, 5);
        self.fixed(1, 1);
        self.variable(code, 8);
        self.fixed(0, 1);
        self.fixed(BLOB_ENCODING, 3);

        self.fixed(FIRST_ABBREVIATION, self.tag_bits);
        self.variable(bytes.len() as u64, 6);
        self.fill_word();
        self.bytes.extend(bytes);
        self.fill_word();
    }

    fn fixed(&mut self, number: u64, bits: u32) {
        self.pending |= number << self.pending_bits;
        self.pending_bits += bits;
        while self.pending_bits >= 8 {
            self.bytes.push(self.pending as u8);
            self.pending >>= 8;
            self.pending_bits -= 8;
        }
    }

    /// Writes pieces of `bits` bits, whose highest says that another follows.
    fn variable(&mut self, mut number: u64, bits: u32) {
        let more = 1 << (bits - 1);
        while number >= more {
            self.fixed((number % more) | more, bits);
            number /= more;
        }
        self.fixed(number, bits);
    }

    fn fill_word(&mut self) {
        self.fixed(0, (8 - self.pending_bits) % 8);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
    }
}
