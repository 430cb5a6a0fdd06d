//! Cuts a function of LLVM IR down to its `air.atomic.*` calls and the loops around them.

use super::Case;
use std::collections::HashSet;

#[derive(Default)]
struct Block<'a> {
    label: &'a str,
    successors: Vec<&'a str>,
    calls: Vec<String>,
}

pub fn summary(definition: &str, case: Case) -> String {
    let blocks = blocks(definition, case);
    let parts = blocks.iter().filter(|block| !block.calls.is_empty());
    let parts = parts.map(|block| match is_in_loop(block, &blocks) {
        true => format!("loop[{}]", block.calls.join(" ")),
        false => block.calls.join(" "),
    });
    parts.collect::<Vec<_>>().join(" ")
}

fn blocks(definition: &str, case: Case) -> Vec<Block<'_>> {
    let mut blocks = vec![Block::default()];
    for line in definition.lines().skip(1).take_while(|line| *line != "}") {
        let block = blocks.last_mut().unwrap();
        if let Some((_, call)) = line.split_once("@air.atomic.") {
            block.calls.push(short_call(call, case));
        } else if line.starts_with(' ') {
            let targets = line.split("label %").skip(1);
            (block.successors).extend(targets.filter_map(|rest| rest.split(',').next()));
        } else if let Some((label, _)) = line.split_once(':') {
            blocks.push(Block {
                label,
                ..Block::default()
            });
        }
    }
    blocks
}

fn is_in_loop(start: &Block, blocks: &[Block]) -> bool {
    let (mut reached, mut pending) = (HashSet::new(), start.successors.clone());
    while let Some(label) = pending.pop() {
        if reached.insert(label) {
            let block = blocks.iter().find(|block| block.label == label).unwrap();
            pending.extend(&block.successors);
        }
    }
    reached.contains(start.label)
}

/// The name and the constant operands, as the legend describes them.
fn short_call(call: &str, [_, _, memory, ordering, scope, _]: Case) -> String {
    let (name, arguments) = call.rsplit_once(')').unwrap().0.split_once('(').unwrap();
    let own_memory = if memory == "device" {
        "global."
    } else {
        "local."
    };
    let name = name.trim_start_matches(own_memory);
    // How many operands are addresses and data, and where in the rest the order and scope are.
    let (data, order_at, scope_at) = match name.split('.').next() {
        Some("fence") => (0, 1, 2),
        Some("load") => (1, 0, 1),
        Some("cmpxchg") => (3, 0, 2),
        _ => (2, 0, 1),
    };
    let own_order = match ordering {
        "acquire" => "2",
        "release" => "3",
        "acq_rel" => "4",
        "seq_cst" => "5",
        _ => "",
    };
    let own_scope = match scope {
        "thread" => "0",
        "subgroup" => "4",
        "workgroup" => "1",
        _ => "2",
    };
    let values = arguments.split(", ").skip(data).enumerate();
    let values = values.map(
        |(at, argument)| match argument.rsplit(' ').next().unwrap() {
            // A seq_cst fence keeps its 5, as it serves every ordering before MSL 4.1.
            value if at == order_at && value == own_order && (name, value) != ("fence", "5") => "O",
            value if at == scope_at && value == own_scope => "S",
            value => value,
        },
    );
    format!("{name}({})", values.collect::<Vec<_>>().join(","))
}
