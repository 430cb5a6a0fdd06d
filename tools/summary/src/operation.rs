//! An atomic access or a fence, in terms that every level shares.

use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Load,
    Store,
    Update,
    CompareExchange,
    Fence,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Order {
    pub acquires: bool,
    pub releases: bool,
    pub is_sequential: bool,
}

impl Order {
    /// From a word of the `mem` dialect.
    pub fn named(name: &str) -> Self {
        Self {
            acquires: matches!(name, "acquire" | "acq_rel" | "seq_cst"),
            releases: matches!(name, "release" | "acq_rel" | "seq_cst"),
            is_sequential: name == "seq_cst",
        }
    }

    pub fn name(self) -> &'static str {
        match (self.is_sequential, self.acquires, self.releases) {
            (true, ..) => "seq_cst",
            (_, true, true) => "acq_rel",
            (_, true, false) => "acquire",
            (_, false, true) => "release",
            (_, false, false) => "relaxed",
        }
    }

    pub fn includes(self, other: Self) -> bool {
        self.acquires >= other.acquires
            && self.releases >= other.releases
            && self.is_sequential >= other.is_sequential
    }
}

/// A wider scope has a higher rank. Code that names none has the default.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Scope {
    pub rank: usize,
    pub name: &'static str,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Operation {
    pub kind: Kind,
    pub order: Order,
    /// A compare-exchange's ordering when it fails.
    pub failure: Order,
    pub scope: Scope,
    /// What else makes it work, such as `lock` or cache bits. A higher level reaches further.
    pub marks: BTreeMap<String, u32>,
    pub is_loop: bool,
    /// The load that gives a loop its first guess.
    pub seed: Option<Box<Operation>>,
}

impl Operation {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            order: Order::default(),
            failure: Order::default(),
            scope: Scope::default(),
            marks: BTreeMap::new(),
            is_loop: false,
            seed: None,
        }
    }

    /// Level 0 is the same as no mark.
    pub fn mark(&mut self, name: &str, level: u32) {
        if level > 0 {
            self.marks.insert(name.into(), level);
        }
    }

    pub fn has_mark(&self, name: &str, level: u32) -> bool {
        self.marks.get(name).is_some_and(|&own| own >= level)
    }

    pub fn noun(&self) -> &'static str {
        match self.kind {
            _ if self.is_loop => "loop",
            Kind::Load => "load",
            Kind::Store => "store",
            Kind::Update => "update",
            Kind::CompareExchange => "compare-exchange",
            Kind::Fence => "fence",
        }
    }
}
