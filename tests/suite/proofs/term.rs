//! SMT terms over truth values and bit vectors. Equal terms are one term, so what two programs
//! share costs the solver nothing.

use indexmap::IndexSet;
use std::{cell::RefCell, ops, rc::Rc};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(pub usize);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Head {
    Literal(u128),
    Variable(String),
    /// One of SMT-LIB's functions.
    Builtin(String),
    /// SMT-LIB text over `$0`, `$1` and so on. A proof is first tried without looking inside.
    Costly(String),
    /// A function of which nothing is known.
    Unknown(String),
    /// Bits of the argument, from this one up.
    Extract(u32),
}

#[derive(PartialEq, Eq, Hash)]
pub struct Node {
    pub head: Head,
    pub arguments: Vec<Term>,
    /// 0 for a truth value.
    pub width: u32,
    pub reads_memory: bool,
}

/// The variable that holds memory's first contents.
pub const MEMORY: &str = "memory";

thread_local! {
    static NODES: RefCell<IndexSet<Rc<Node>>> = RefCell::default();
}

/// Frees this thread's terms, none of which may be used again.
pub fn forget_terms() {
    NODES.take();
}

pub fn term(head: Head, arguments: &[Term], width: u32) -> Term {
    let reads_memory = matches!(&head, Head::Variable(name) if name == MEMORY)
        || arguments.iter().any(|it| it.node().reads_memory);
    let node = Node {
        head,
        arguments: arguments.to_vec(),
        width,
        reads_memory,
    };
    Term(NODES.with_borrow_mut(|nodes| nodes.insert_full(Rc::new(node)).0))
}

pub fn literal(value: u128, width: u32) -> Term {
    let mask = u128::MAX >> 128u32.saturating_sub(width.max(1));
    term(Head::Literal(value & mask), &[], width)
}

pub fn truth(value: bool) -> Term {
    literal(value.into(), 0)
}

pub fn variable(name: &str, width: u32) -> Term {
    term(Head::Variable(name.into()), &[], width)
}

pub fn any(terms: impl IntoIterator<Item = Term>) -> Term {
    terms.into_iter().fold(truth(false), |a, b| a | b)
}

/// Lays the parts end to end, the first one lowest.
pub fn join(parts: impl IntoIterator<Item = Term>) -> Term {
    let append = |low: Term, high: Term| {
        let width = low.width() + high.width();
        builtin("concat", &[high, low], width)
    };
    parts.into_iter().reduce(append).expect("there is a part")
}

fn builtin(name: &str, arguments: &[Term], width: u32) -> Term {
    term(Head::Builtin(name.into()), arguments, width)
}

/// Applies `build` under the choices in its arguments, so that `x + (c ? a : b)` and
/// `c ? x + a : x + b` are made of the same sums.
pub fn under_choices(arguments: &[Term], build: &dyn Fn(&[Term]) -> Term) -> Term {
    fn descend(arguments: &[Term], build: &dyn Fn(&[Term]) -> Term, depth: u32) -> Term {
        let choice = arguments.iter().find_map(|it| it.as_call("ite"));
        let Some(condition) = choice.filter(|_| depth > 0).map(|parts| parts[0]) else {
            return build(arguments);
        };
        let arm = |holds| {
            let known = arguments.iter().map(|it| it.given(condition, holds));
            descend(&Vec::from_iter(known), build, depth - 1)
        };
        condition.choose(arm(true), arm(false))
    }
    descend(arguments, build, 4)
}

impl Term {
    pub fn node(self) -> Rc<Node> {
        NODES.with_borrow(|nodes| nodes[self.0].clone())
    }

    pub fn width(self) -> u32 {
        self.node().width
    }

    pub fn as_literal(self) -> Option<u128> {
        match self.node().head {
            Head::Literal(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_call(self, name: &str) -> Option<Vec<Term>> {
        let node = self.node();
        matches!(&node.head, Head::Builtin(own) if own == name).then(|| node.arguments.clone())
    }

    /// A literal of the same width.
    pub fn like(self, value: u128) -> Term {
        literal(value, self.width())
    }

    /// A function from two bit vectors to a third of their width, such as `bvadd`.
    pub fn apply(self, name: &str, other: Term) -> Term {
        let (width, ones) = (self.width(), self.like(u128::MAX));
        match (name, self.as_literal(), other.as_literal()) {
            _ if width > 128 => builtin(name, &[self, other], width),
            ("bvand", Some(x), Some(y)) => self.like(x & y),
            ("bvor", Some(x), Some(y)) => self.like(x | y),
            ("bvxor", Some(x), Some(y)) => self.like(x ^ y),
            ("bvshl", Some(x), Some(count @ ..128)) => self.like(x << count),
            ("bvor", Some(0), _) => other,
            ("bvor" | "bvxor" | "bvadd" | "bvsub" | "bvshl" | "bvlshr", _, Some(0)) => self,
            ("bvand", ..) if other == ones => self,
            ("bvshl" | "bvlshr", _, Some(count)) if count < width.into() => {
                let (zeros, count) = (literal(0, count as u32), count as u32);
                match name {
                    "bvshl" => join([zeros, self.extract(0, width - count)]),
                    _ => join([self.extract(count, width - count), zeros]),
                }
            }
            _ => builtin(name, &[self, other], width),
        }
    }

    /// A comparison of two bit vectors, such as `bvult`.
    pub fn test(self, name: &str, other: Term) -> Term {
        builtin(name, &[self, other], 0)
    }

    pub fn equals(self, other: Term) -> Term {
        match (self.as_literal(), other.as_literal()) {
            _ if self == other => truth(true),
            (Some(_), Some(_)) => truth(false),
            _ => builtin("=", &[self.min(other), self.max(other)], 0),
        }
    }

    pub fn is(self, value: u128) -> Term {
        self.equals(self.like(value))
    }

    pub fn inverted(self) -> Term {
        builtin("bvnot", &[self], self.width())
    }

    fn given(self, condition: Term, holds: bool) -> Term {
        match self.as_call("ite") {
            Some(parts) if parts[0] == condition => parts[if holds { 1 } else { 2 }],
            _ => self,
        }
    }

    pub fn choose(self, then: Term, otherwise: Term) -> Term {
        let (then, otherwise) = (then.given(self, true), otherwise.given(self, false));
        match (self.as_literal(), self.as_call("not")) {
            (Some(0), _) => otherwise,
            (Some(_), _) => then,
            _ if then == otherwise => then,
            (_, Some(opposite)) => opposite[0].choose(otherwise, then),
            _ => builtin("ite", &[self, then, otherwise], then.width()),
        }
    }

    /// A truth value as an `i1`.
    pub fn to_bit(self) -> Term {
        self.choose(literal(1, 1), literal(0, 1))
    }

    /// An `i1` as a truth value.
    pub fn is_set(self) -> Term {
        match self.as_call("ite") {
            Some(parts) if parts[0].to_bit() == self => parts[0],
            _ => self.is(1),
        }
    }

    pub fn extract(self, low: u32, width: u32) -> Term {
        let node = self.node();
        match (&node.head, &node.arguments[..]) {
            _ if width == node.width => self,
            (Head::Literal(value), _) => literal(value.checked_shr(low).unwrap_or(0), width),
            (Head::Extract(first), [whole]) => whole.extract(first + low, width),
            (Head::Builtin(name), &[upper, lower]) if name == "concat" => {
                let (middle, end) = (lower.width(), low + width);
                let below = (low < middle).then(|| lower.extract(low, end.min(middle) - low));
                let start = low.max(middle);
                let above = (end > middle).then(|| upper.extract(start - middle, end - start));
                join(below.into_iter().chain(above))
            }
            (Head::Builtin(name), &[x, y]) if name == "bvor" && x.as_literal().is_some() => {
                x.extract(low, width).apply(name, y.extract(low, width))
            }
            (Head::Builtin(name), _) if name == "ite" => {
                under_choices(&[self], &|arm| match arm[0].as_call("ite") {
                    Some(_) => term(Head::Extract(low), arm, width),
                    None => arm[0].extract(low, width),
                })
            }
            _ => term(Head::Extract(low), &[self], width),
        }
    }

    pub fn top_bit(self) -> Term {
        self.extract(self.width() - 1, 1).is_set()
    }

    /// Truncates, or extends with zeros or with the sign.
    pub fn resize(self, width: u32, is_signed: bool) -> Term {
        match width.saturating_sub(self.width()) {
            0 => self.extract(0, width),
            extra if is_signed => builtin(&format!("(_ sign_extend {extra})"), &[self], width),
            extra => join([self, literal(0, extra)]),
        }
    }

    fn connect(self, name: &str, other: Term, deciding: bool) -> Term {
        match () {
            _ if [self, other].contains(&truth(deciding)) || self == !other => truth(deciding),
            _ if self == other || other == truth(!deciding) => self,
            _ if self == truth(!deciding) => other,
            _ => builtin(name, &[self.min(other), self.max(other)], 0),
        }
    }
}

impl ops::Not for Term {
    type Output = Term;

    fn not(self) -> Term {
        match (self.as_literal(), self.as_call("not")) {
            (Some(value), _) => truth(value == 0),
            (_, Some(opposite)) => opposite[0],
            _ => builtin("not", &[self], 0),
        }
    }
}

impl ops::BitAnd for Term {
    type Output = Term;

    fn bitand(self, other: Term) -> Term {
        self.connect("and", other, false)
    }
}

impl ops::BitOr for Term {
    type Output = Term;

    fn bitor(self, other: Term) -> Term {
        self.connect("or", other, true)
    }
}
