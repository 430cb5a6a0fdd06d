//! Packs a thread's updates of adjacent addresses into one update of a vector.
//!
//! The earlier ones are delayed until the last, which `reduction` allows. No sum is regrouped.

mod offsets;

use super::{claims_reduction, remarks};
use crate::{
    analysis::AccessReader,
    plan::{Advice, Combining, Explanation, Outcome, Planner, packing_row, packing_widths},
    setup::{ResolvedTarget, Settings, Targets},
};
use indexmap::{IndexMap, IndexSet};
use mlir_atomics_dialects::{Promise, Query, internal, views::MemAccess};
use mlir_atomics_ir::{Block, Builder, Effects, Op, Predicate::Eq, Reported, Shape, Value};
use offsets::{Places, Start};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

struct Site {
    op: Op,
    /// Its place in its block.
    position: usize,
    access: MemAccess,
}

/// Updates that differ only in the constant of their address, by that constant in bytes.
type Neighbours = BTreeMap<i64, Site>;
type Likeness = (Start, Query, Option<Value>);

/// In the order of their addresses.
struct Pack {
    sites: Vec<Site>,
    /// Its address is aligned whenever its memref or its pointer is.
    is_likely_aligned: bool,
}

/// Says whether it packed any.
pub fn pack(root: Op, settings: &Settings) -> Result<bool, Reported> {
    let mut targets = Targets::new(settings);
    let is_claim = |op: Op| {
        op.name() == "mem.rmw" && !op.has(internal::COMBINED) && claims_reduction(op, settings)
    };
    let claims = IndexSet::<Op>::from_iter(targets.ops(root, is_claim)?);
    let mut blocks = IndexMap::<Option<Block>, Vec<Op>>::new();
    for &op in &claims {
        blocks.entry(op.block()).or_default().push(op);
    }
    let mut reader = AccessReader::new(root, settings.registry.vendors());
    let mut packs = Vec::new();
    for (block, own) in blocks.into_iter().filter(|(_, own)| own.len() > 1) {
        let target = targets.of(own[0])?;
        let mut find = |mode| {
            let mut finder = Finder::new(&target, mode);
            for (position, op) in block.into_iter().flat_map(Block::ops).enumerate() {
                let access = claims.contains(&op).then(|| target.read(op, &mut reader));
                match access.and_then(Result::ok) {
                    Some(access) => finder.add(Site {
                        op,
                        position,
                        access,
                    }),
                    None if can_be_passed(op) => {}
                    None => finder.close(),
                }
            }
            finder.close();
            finder.packs
        };
        let found = find(settings.combining);
        for pack in found.iter().filter(|_| settings.explain) {
            pack.explain(&target.planner, settings.combining);
        }
        if settings.explain && settings.combining == Combining::Auto && found.is_empty() {
            for pack in find(Combining::On) {
                pack.advise(&target.planner);
            }
        }
        packs.extend(found);
    }
    drop(reader);
    packs.iter().for_each(Pack::build);
    Ok(!packs.is_empty())
}

/// Whether an update may be delayed until after the op: it updates nothing, and the thread goes on.
fn can_be_passed(op: Op) -> bool {
    let is_plain = op.is_portable() && Effects::ACCESS.contains(op.effects());
    let may_hide_update = matches!(
        op.name(),
        "llvm.inline_asm" | "llvm.atomicrmw" | "llvm.cmpxchg"
    );
    op.regions().next().is_none() && (op.is_pure() || (is_plain && !may_hide_update))
}

/// Finds the packs of one block.
struct Finder<'a> {
    planner: &'a Planner,
    mode: Combining,
    widths: FxHashMap<Query, Vec<u32>>,
    places: Places,
    open: IndexMap<Likeness, Neighbours>,
    /// Whether the open ones may change places with other updates of the same address.
    may_reorder: bool,
    packs: Vec<Pack>,
}

impl<'a> Finder<'a> {
    fn new(target: &'a ResolvedTarget, mode: Combining) -> Self {
        Self {
            planner: &target.planner,
            mode,
            widths: FxHashMap::default(),
            places: Places::default(),
            open: IndexMap::new(),
            may_reorder: true,
            packs: Vec::new(),
        }
    }

    fn add(&mut self, site: Site) {
        let (query, address) = (site.access.query, &site.access.address);
        let is_element = query.contiguous || !address.base.ty().is_memref();
        let find = || packing_widths(self.planner, self.mode, query);
        let suits = is_element
            && query.is_reduction()
            && query.ty.shape == Shape::Scalar
            && query.short_alignment.is_none()
            && !self.widths.entry(query).or_insert_with(find).is_empty();
        let place = suits.then(|| self.places.of(address, size_of(query)));
        let Some(place) = place.flatten() else {
            return self.close();
        };
        // Another start may give the same address, and then the order of two float adds would show.
        let may_reorder = query.promises.has(Promise::Reassoc);
        let likeness = (place.start, query, site.access.mask);
        let must_close = match self.open.get(&likeness) {
            Some(neighbours) => neighbours.contains_key(&place.bytes),
            None => !(may_reorder && self.may_reorder),
        };
        if must_close {
            self.close();
        }
        self.may_reorder &= may_reorder;
        (self.open.entry(likeness).or_default()).insert(place.bytes, site);
    }

    /// Packs the open updates, so that none is delayed past this point.
    fn close(&mut self) {
        self.may_reorder = true;
        for ((start, query, _), mut neighbours) in std::mem::take(&mut self.open) {
            let size = size_of(query);
            let multiple = start.multiple(size);
            while let Some(&first) = neighbours.keys().next() {
                let offsets = |lanes| (0..i64::from(lanes)).map(|n| first.checked_add(n * size));
                let fits = |&&lanes: &&u32| {
                    let bytes = i64::from(lanes) * size;
                    multiple.is_none_or(|it| it >= bytes as u64 && first % bytes == 0)
                        && offsets(lanes)
                            .all(|at| at.is_some_and(|at| neighbours.contains_key(&at)))
                };
                let lanes = self.widths[&query].iter().find(fits).copied().unwrap_or(1);
                let sites = offsets(lanes).filter_map(|at| neighbours.remove(&at?));
                let pack = Pack {
                    sites: sites.collect(),
                    is_likely_aligned: multiple.is_some(),
                };
                self.packs.extend((lanes > 1).then_some(pack));
            }
        }
    }
}

fn size_of(query: Query) -> i64 {
    (query.ty.stored_bits() / 8).into()
}

impl Pack {
    fn bytes(&self) -> i64 {
        size_of(self.sites[0].access.query) * self.sites.len() as i64
    }

    fn is_known_aligned(&self) -> bool {
        self.sites[0].access.alignment >= Some(self.bytes())
    }

    fn explain(&self, planner: &Planner, mode: Combining) {
        let (first, count) = (&self.sites[0], self.sites.len());
        let (query, subject) = (first.access.query, remarks::subject(first.access.query));
        let verdict =
            format!("is the first of {count} adjacent ones that are packed into a vector");
        let mut remark = Explanation::new(Outcome::Packed, &subject, &verdict, "");
        remark.note_query(&planner.target, query);
        if let Some(row) = packing_row(planner, mode, query) {
            remark.cite("packed", "pack", row);
        }
        if !self.is_known_aligned() {
            let bytes = self.bytes();
            remark.note(format!(
                "a test at run time must find it aligned to {bytes} bytes"
            ));
        }
        remark.emit_remark(first.op);
    }

    /// For a pack that is made only on request.
    fn advise(&self, planner: &Planner) {
        let (first, count) = (&self.sites[0], self.sites.len());
        let subject = remarks::subject(first.access.query);
        let why = ", as no gain was measured on this target";
        let mut remark = Explanation::new(Outcome::Unchanged, &subject, "is not packed", why);
        remark.note_query(&planner.target, first.access.query);
        let gain = format!("pack {count} adjacent ones into a vector");
        remark.advise(Advice::new(&[], Some(remarks::FORCE)), &gain);
        remark.emit_remark(first.op);
    }

    fn build(&self) {
        let first = &self.sites[0];
        let last = self.sites.iter().max_by_key(|site| site.position);
        let mut b = Builder::after(last.unwrap_or(first).op);
        b.location = first.op.location();
        if self.is_known_aligned() {
            self.build_vector(&b);
            return self.sites.iter().for_each(|site| site.op.erase());
        }
        let bits = b
            .op("mem.address_bits")
            .operands(&first.access.address.operands());
        let bits = bits.value(b.context().int_type(32));
        let is_aligned = b.compare_to(Eq, b.and(bits, b.int(32, self.bytes() as u128 - 1)), 0);
        let scalars = |b: &Builder| {
            for site in &self.sites {
                b.take(site.op);
                // A path that is seldom taken is not worth a sink's memory.
                if self.is_likely_aligned {
                    (site.op).set_attr(internal::COMBINED, b.context().unit_attr());
                }
            }
        };
        b.either(is_aligned, |b| self.build_vector(b), scalars);
    }

    fn build_vector(&self, b: &Builder) {
        let first = &self.sites[0].access;
        let operands = Vec::from_iter(self.sites.iter().map(|site| site.access.operands[0]));
        let query = Query {
            ty: first.query.ty.with_lanes(operands.len() as u32),
            per_element: true,
            ..first.query
        };
        (first
            .with(query, &[b.vector(&operands)])
            .moved(first.address.clone()))
        .describe(b, "mem.rmw")
        .flag(internal::LLVM_DENORMALS, query.llvm_denormals)
        .build();
    }
}
