//! Shares the iterations of an `scf.forall` among the threads or blocks that its `mapping` names.
//!
//! Upstream's lowering drops the mapping, so that every thread would run every iteration.

use mlir_atomics_ir::{Attr, Builder, Error, Op, Reported, Value, report_all};

/// MLIR's mark for a bound that is an operand.
const DYNAMIC: i64 = i64::MIN;
const AXES: [&str; 3] = ["x", "y", "z"];

#[derive(Clone, Copy, PartialEq)]
enum Workers {
    Blocks,
    Threads,
}

struct Mapping {
    workers: Workers,
    /// The loop's dimensions, from the one that changes fastest between workers.
    order: Vec<usize>,
}

pub fn distribute_loops(code: Op) -> Result<(), Reported> {
    warn_of_missed_launches(code);
    let loops = code.collect(is_mapped);
    let mappings = report_all(loops.iter().map(|&op| check(op)))?;
    for (op, mapping) in loops.into_iter().zip(mappings) {
        distribute(op, &mapping);
    }
    Ok(())
}

/// Upstream's pass silently leaves a loop with an op that may write any memory, as ours do.
fn warn_of_missed_launches(code: Op) {
    let is_meant_to_launch = |op: Op| op.name() == "scf.parallel" && op.has("mapping");
    for op in code.collect(is_meant_to_launch) {
        if !op.ancestors().skip(1).any(is_meant_to_launch) {
            op.location().emit_warning(
                "this loop did not become a kernel, so one thread runs all of it: write a \
                 gpu.launch, or run convert-parallel-loops-to-gpu while its atomics are memref's",
            );
        }
    }
}

fn is_mapped(op: Op) -> bool {
    op.name() == "scf.forall" && op.attr("mapping").is_some_and(|it| !it.items().is_empty())
}

fn check(op: Op) -> Result<Mapping, Error> {
    let mapping = read_mapping(op).ok_or_else(|| {
        op.error(
            "only a loop that is mapped wholly to #gpu.thread or to #gpu.block is distributed \
             here: map it so, or distribute it first",
        )
    })?;
    if !op.results().is_empty() {
        return Err(op.error("this loop computes tensors: bufferize it first"));
    }
    let outer = op.ancestors().skip(1).filter(|&it| is_mapped(it));
    let is_taken = |it: Mapping| it.workers == Workers::Threads || it.workers == mapping.workers;
    if outer.filter_map(read_mapping).any(is_taken) {
        return Err(op.error(
            "an outer loop already shares out these threads: join the two, or drop this mapping",
        ));
    }
    Ok(mapping)
}

fn read_mapping(op: Op) -> Option<Mapping> {
    let ids = op.attr("mapping")?.items().into_iter().map(read_id);
    let ids: Vec<(Workers, usize)> = ids.collect::<Option<_>>()?;
    let (workers, mut order) = (ids.first()?.0, Vec::from_iter(0..ids.len()));
    order.sort_by_key(|&dimension| ids[dimension].1);
    let is_whole = ids.len() == op.region(0).entry()?.arguments().len() - op.results().len();
    (is_whole && ids.iter().all(|id| id.0 == workers)).then_some(Mapping { workers, order })
}

/// The workers and the axis of an attribute such as `#gpu.thread<y>` or `#gpu.block<linear_dim_1>`.
fn read_id(id: Attr) -> Option<(Workers, usize)> {
    let word = id.keywords().pop()?;
    let linear = || word.strip_prefix("linear_dim_")?.parse().ok();
    let axis = AXES.iter().position(|&it| it == word).or_else(linear)?;
    let workers = match id.to_string().split_once('<')?.0 {
        "#gpu.block" => Workers::Blocks,
        "#gpu.thread" => Workers::Threads,
        _ => return None,
    };
    Some((workers, axis))
}

/// Workers and iterations are both numbered in a line, so each iteration runs once in any launch.
fn distribute(op: Op, mapping: &Mapping) {
    let b = Builder::before(op);
    let number = |value: i64| b.constant(b.context().index_type(), value as u128);
    let mut operands = op.operands().into_iter();
    let [starts, ends, steps] =
        ["staticLowerBound", "staticUpperBound", "staticStep"].map(|name| {
            let bounds = op.attr(name).map_or(Vec::new(), Attr::ints).into_iter();
            Vec::from_iter(bounds.filter_map(|bound| match bound {
                DYNAMIC => operands.next(),
                _ => Some(number(bound)),
            }))
        });
    let (zero, one) = (number(0), number(1));
    let counts = Vec::from_iter((0..starts.len()).map(|at| {
        let length = b.binary("arith.maxsi", b.sub(ends[at], starts[at]), zero);
        b.binary(
            "arith.divui",
            b.add(length, b.sub(steps[at], one)),
            steps[at],
        )
    }));
    let total = counts.iter().fold(one, |all, &count| b.mul(all, count));

    let (worker, workers) = linear_id(&b, mapping.workers, zero, one);
    b.count(worker, total, workers, |b, mut rest| {
        let mut indices = starts.clone();
        for &at in &mapping.order {
            let turn = b.binary("arith.remui", rest, counts[at]);
            indices[at] = b.add(starts[at], b.mul(turn, steps[at]));
            rest = b.binary("arith.divui", rest, counts[at]);
        }
        let body = op.region(0).entry().expect("a loop has a body");
        body.bind_arguments(&indices);
        body.last().into_iter().for_each(Op::erase);
        b.take_ops(body);
    });
    // What follows the loop may read what another thread wrote in it.
    if mapping.workers == Workers::Threads {
        b.op("gpu.barrier").build();
    }
    op.erase();
}

/// The running worker's number, and how many there are.
fn linear_id(b: &Builder, workers: Workers, zero: Value, one: Value) -> (Value, Value) {
    let (id, size) = match workers {
        Workers::Blocks => ("gpu.block_id", "gpu.grid_dim"),
        Workers::Threads => ("gpu.thread_id", "gpu.block_dim"),
    };
    AXES.iter().fold((zero, one), |(worker, count), axis| {
        let axis = b.context().parse_attr(&format!("#gpu<dim {axis}>"));
        let read = |name| b.op(name).attr("dimension", axis).value(zero.ty());
        let worker = b.add(worker, b.mul(read(id), count));
        (worker, b.mul(count, read(size)))
    })
}
