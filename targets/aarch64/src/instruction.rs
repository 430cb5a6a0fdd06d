//! What a line of assembly does to memory. The audit and the snapshot summary both read with this.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Load,
    Store,
    LoadExclusive,
    StoreExclusive,
    /// `swp`, and `ldadd` and its like.
    Update,
    CompareAndSwap,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Acquire {
    No,
    /// RCPC's, which may pass an earlier store that releases.
    Weakly,
    Fully,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub form: Form,
    pub acquire: Acquire,
    pub releases: bool,
    /// It moves 128 bits.
    pub is_pair: bool,
    /// What it reads goes to the zero register.
    pub discards: bool,
}

const UPDATES: [&str; 13] = [
    "add", "clr", "eor", "set", "smax", "smin", "umax", "umin", "fadd", "fmaxnm", "fminnm", "fmax",
    "fmin",
];

impl Access {
    /// `line` has single spaces and no comment.
    pub fn parse(line: &str) -> Option<Self> {
        let (mnemonic, operands) = line.split_once(' ')?;
        if matches!(mnemonic, "bl" | "b") {
            return Self::outlined(operands);
        }
        // Apple's syntax puts a vector's shape on the mnemonic.
        let mnemonic = mnemonic.split('.').next()?;
        let registers = Vec::from_iter(operands.split_once('[')?.0.split(", "));
        Self::read_modify_write(mnemonic, &registers)
            .or_else(|| Self::load_or_store(mnemonic, &registers))
    }

    /// Whether it is a load or a store that orders nothing by itself.
    pub fn is_plain(self) -> bool {
        matches!(self.form, Form::Load | Form::Store)
            && self.acquire == Acquire::No
            && !self.releases
    }

    fn read_modify_write(mnemonic: &str, registers: &[&str]) -> Option<Self> {
        let suffix_after = |prefix| {
            let rest = mnemonic.strip_prefix(prefix)?;
            UPDATES.iter().find_map(|name| rest.strip_prefix(name))
        };
        let is_zero = |index: usize| registers.get(index).is_some_and(|it| it.ends_with("zr"));
        let (form, suffix, discards) = if let Some(suffix) = mnemonic.strip_prefix("cas") {
            (Form::CompareAndSwap, suffix, is_zero(0))
        } else if let Some(suffix) = mnemonic.strip_prefix("swp").or(suffix_after("ld")) {
            (Form::Update, suffix, is_zero(1))
        } else {
            (Form::Update, suffix_after("st")?, true)
        };
        Some(Self {
            form,
            acquire: Acquire::fully_if(suffix.contains('a')),
            releases: suffix.contains('l'),
            is_pair: suffix.starts_with('p'),
            discards,
        })
    }

    fn load_or_store(mnemonic: &str, registers: &[&str]) -> Option<Self> {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|it| mnemonic.starts_with(it));
        let form = match (mnemonic.get(..2)?, starts(&["ldx", "ldax", "stx", "stlx"])) {
            ("ld", true) => Form::LoadExclusive,
            ("st", true) => Form::StoreExclusive,
            ("ld", false) => Form::Load,
            ("st", false) => Form::Store,
            _ => return None,
        };
        let acquire = match starts(&["ldap", "ldiap"]) {
            true => Acquire::Weakly,
            false => Acquire::fully_if(starts(&["ldar", "ldax"])),
        };
        // A store-exclusive's first register is its status.
        let value = registers.get(usize::from(form == Form::StoreExclusive))?;
        let is_pair = mnemonic.ends_with('p') && value.starts_with('x');
        Some(Self {
            form,
            acquire,
            releases: starts(&["stlr", "stlur", "stlx", "stl1", "stilp"]),
            is_pair,
            discards: starts(&["ld"]) && !is_pair && value.ends_with("zr"),
        })
    }

    /// A call such as `__aarch64_ldadd4_acq`, which picks LSE or a loop at run time.
    pub fn outlined(symbol: &str) -> Option<Self> {
        let name = symbol.trim_start_matches('_').strip_prefix("aarch64_")?;
        let (operation, order) = name.split_once('_')?;
        let form = match operation.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "cas" => Form::CompareAndSwap,
            "swp" | "ldadd" | "ldclr" | "ldeor" | "ldset" => Form::Update,
            _ => return None,
        };
        Some(Self {
            form,
            acquire: Acquire::fully_if(matches!(order, "acq" | "acq_rel")),
            releases: matches!(order, "rel" | "acq_rel"),
            is_pair: operation.ends_with("16"),
            discards: false,
        })
    }
}

impl Acquire {
    fn fully_if(acquires: bool) -> Self {
        if acquires { Self::Fully } else { Self::No }
    }
}
