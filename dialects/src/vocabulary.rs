//! Orderings, scopes, kinds, spaces and promises. The first three are numbered as in `Enums.td`.

use strum::{Display, EnumString, FromRepr, IntoStaticStr, VariantArray, VariantNames};

macro_rules! keywords {
    ($(#[$meta:meta])* $name:ident { $($variants:tt)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[derive(Display, EnumString, FromRepr, IntoStaticStr, VariantArray, VariantNames)]
        #[strum(serialize_all = "snake_case")]
        $(#[$meta])*
        pub enum $name { $($variants)* }

        impl $name {
            /// Every value.
            pub const ALL: &[Self] = <Self as VariantArray>::VARIANTS;

            /// The word for it in the IR.
            pub fn name(self) -> &'static str {
                self.into()
            }
        }
    };
}

keywords! {
    /// A memory ordering, with LLVM's meaning. `Relaxed` is LLVM's `monotonic`.
    Ordering { Relaxed, Acquire, Release, AcqRel, SeqCst }
}

impl Ordering {
    /// Whether later accesses stay after it.
    pub fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcqRel | Self::SeqCst)
    }

    /// Whether earlier accesses stay before it.
    pub fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcqRel | Self::SeqCst)
    }

    /// The ordering of an update that ends without writing.
    pub fn without_write(self) -> Self {
        match self {
            Self::Release => Self::Relaxed,
            Self::AcqRel => Self::Acquire,
            other => other,
        }
    }

    /// The weakest ordering that is at least as strong as both.
    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::SeqCst, _) | (_, Self::SeqCst) => Self::SeqCst,
            (Self::Relaxed, stronger) | (stronger, Self::Relaxed) => stronger,
            _ if self == other => self,
            _ => Self::AcqRel,
        }
    }
}

keywords! {
    /// The threads that an operation is atomic and ordered with, from narrow to wide.
    #[derive(PartialOrd, Ord)]
    Scope { Thread, Subgroup, Workgroup, Cluster, Device, System }
}

keywords! {
    /// A read-modify-write, by LLVM's name.
    #[non_exhaustive]
    RmwKind {
        Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, Umax, Umin,
        Fadd, Fsub, Fmax, Fmin, Fmaximum, Fminimum,
        UincWrap, UdecWrap, UsubCond, UsubSat,
    }
}

impl RmwKind {
    /// Whether it computes on floats.
    pub fn is_float(self) -> bool {
        self.name().starts_with('f')
    }
}

keywords! {
    /// The kind of memory that an address is in.
    #[non_exhaustive]
    Space {
        /// Any of the others, told apart at run time.
        Generic,
        /// Device memory.
        Global,
        /// Memory that one workgroup shares.
        Workgroup,
        /// Memory that only one thread can reach.
        Private,
        /// Device memory behind an AMDGPU buffer descriptor.
        Buffer,
        /// A space that has no atomics.
        Other,
        /// The workgroup memory of any workgroup in the cluster.
        ClusterShared,
    }
}

keywords! {
    /// A fact about the program that makes faster code legal.
    #[non_exhaustive]
    Promise {
        /// Float updates may be regrouped, across lanes too.
        Reassoc,
        /// Neither memory nor an operand holds a NaN.
        NoNan,
        /// A relaxed update that would change nothing may be only a load.
        SkipUnchanged,
        /// A 16-bit float add may add -0.0 to the other half of its word.
        FloatNeighbour,
        /// The memory is not a fine-grained AMD allocation.
        CoarseGrained,
        /// The memory is not the host's or a peer device's.
        NotRemote,
        /// From the kernel's start to its end, this memory is touched only by relaxed updates with
        /// this same operation, whose results are unused. Nothing reads it or waits on it.
        Reduction,
    }
}

/// A set of promises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Promises(u8);

impl Promises {
    pub fn has(self, promise: Promise) -> bool {
        self.with(promise) == self
    }

    pub fn with(self, promise: Promise) -> Self {
        Self(self.0 | 1 << promise as u8)
    }

    pub fn without(self, promise: Promise) -> Self {
        Self(self.0 & !(1 << promise as u8))
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = Promise> {
        Promise::ALL.iter().copied().filter(move |&p| self.has(p))
    }
}

impl FromIterator<Promise> for Promises {
    fn from_iter<I: IntoIterator<Item = Promise>>(promises: I) -> Self {
        promises.into_iter().fold(Self::default(), Self::with)
    }
}
