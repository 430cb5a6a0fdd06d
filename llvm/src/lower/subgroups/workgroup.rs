//! Reductions over a workgroup.

use super::{
    Site,
    reductions::{combine, reduce_subgroup},
};
use mlir_atomics_ir::{Attr, Builder, Error, Op, Predicate, Type, Value};
use std::collections::{HashMap, HashSet};

const MAX_THREADS: u32 = 1024;

/// Each subgroup leaves its part in workgroup memory, and every thread joins the parts.
pub fn all_reduce(site: Site, op: Op, scratch: &mut Scratch) -> Result<Value, Error> {
    if !site.is_uniform {
        return Err(op.error(
            "this needs barriers, so every thread of the workgroup must run it: mark it `uniform`",
        ));
    }
    let (b, part) = (&site.b, reduce_subgroup(site, op)?);
    let (ty, index) = (part.ty(), b.context().index_type());
    let parts = scratch.array(b, ty, MAX_THREADS / site.target.lanes());
    b.when(b.compare_to(Predicate::Eq, site.lane_id(), 0), |b| {
        let own = b.op("gpu.subgroup_id").value(index);
        b.op("memref.store").operands(&[part, parts, own]).build();
    });
    b.op("gpu.barrier").build();

    let load = |b: &Builder, at| b.op("memref.load").operands(&[parts, at]).value(ty);
    let (one, count) = (b.constant(index, 1), b.op("gpu.num_subgroups").value(index));
    let operands = [one, count, one, load(b, b.constant(index, 0))];
    let each = b.op("scf.for").operands(&operands).results(&[ty]);
    let each = each.regions(1).build();
    let (inner, state) = b.enter(each.region(0), &[index, ty]);
    let total = combine(&inner, op, state[1], load(&inner, state[0]));
    inner.op("scf.yield").operands(&[total]).build();
    // The next reduction uses the same memory.
    b.op("gpu.barrier").build();
    Ok(each.result(0))
}

/// The workgroup memory of reductions: one array for each type.
pub struct Scratch {
    code: Op,
    names: HashMap<Type, String>,
}

impl Scratch {
    pub fn new(code: Op) -> Self {
        let names = HashMap::new();
        Self { code, names }
    }

    fn array(&mut self, b: &Builder, element: Type, count: u32) -> Value {
        let (context, code) = (b.context(), self.code);
        let space = context.parse_attr("#gpu.address_space<workgroup>");
        let ty = element.memref(&[count.into()], Some(space));
        let name = self.names.entry(element).or_insert_with(|| {
            let taken: HashSet<_> = (code.children())
                .filter_map(|op| op.string_attr("sym_name"))
                .collect();
            let mut name = format!("all_reduce.{element}");
            while taken.contains(&name) {
                name.push('_');
            }
            let body = code.region(0).entry().expect("it holds the reduction");
            (Builder::at_start(body, b.location).op("memref.global"))
                .string("sym_name", &name)
                .string("sym_visibility", "private")
                .attr("type", Attr::of_type(ty))
                .flag("initial_value", true)
                .build();
            name
        });
        let address = b.op("memref.get_global");
        address.attr("name", context.symbol_attr(name)).value(ty)
    }
}
