//! The cells of the support matrices as kernels, and what the tool says of each.

use crate::support::opt;
use indexmap::IndexMap;
use mlir_atomics::{RmwKind, internal::MATRIX_TYPES};
use serde_json::Value;

/// One atomic in a function of its own, and how it is compiled.
#[derive(Clone, Debug)]
pub struct Case {
    pub target: String,
    pub flags: Vec<String>,
    pub operation: &'static str,
    pub ty: String,
    pub ordering: &'static str,
    pub scope: &'static str,
    pub space: u32,
    pub promises: Vec<String>,
    pub per_element: bool,
    pub is_used: bool,
    pub is_aligned: bool,
    pub in_memref: bool,
    pub in_kernel: bool,
    pub has_fence: bool,
}

/// Each changes one thing of a cell: what the matrices' notes mention, and what its kernel is like.
const VARIANTS: [fn(&mut Case); 11] = [
    |_| {},
    |it| it.is_used = true,
    |it| it.space = 3,
    |it| (it.space, it.in_kernel) = (0, false),
    |it| it.space = 7,
    |it| it.scope = "system",
    |it| it.ordering = "seq_cst",
    |it| it.in_memref = true,
    |it| it.has_fence = true,
    |it| it.promises.push("reduction".into()),
    |it| it.flags.push("--deny=cas-loop".into()),
];

/// Every cell of the target's matrix, in every variant.
pub fn matrix(target: &str) -> Vec<Case> {
    let kinds = RmwKind::ALL.iter().map(|kind| kind.name());
    let operations = ["load", "store", "cmpxchg", "update"]
        .into_iter()
        .chain(kinds);
    let cells =
        operations.flat_map(|operation| MATRIX_TYPES.map(|ty| Case::new(target, operation, ty)));
    let vary = |cell: Case| VARIANTS.map(|change| cell.with(change));
    cells.filter(Case::is_valid).flat_map(vary).collect()
}

/// What the matrices leave out, and a table refuses.
pub fn oddities(target: &str) -> Vec<Case> {
    let case = |operation, ty| Case::new(target, operation, ty);
    let whole = |operation, ty| case(operation, ty).with(|it| it.per_element = false);
    let ordered = |case: Case| case.with(|it| it.ordering = "seq_cst");
    vec![
        whole("fadd", "vector<4xf32>"),
        whole("update", "vector<8xf32>"),
        whole("load", "vector<8xf32>"),
        whole("xchg", "vector<3xi8>"),
        whole("add", "vector<3xi32>"),
        whole("cmpxchg", "vector<3xi32>"),
        whole("cmpxchg", "vector<8xi32>"),
        whole("fadd", "complex<f64>"),
        case("xchg", "i256"),
        case("xchg", "i128"),
        case("xchg", "i128").with(|it| it.scope = "system"),
        case("fadd", "f128"),
        case("add", "i64"),
        case("umax", "i64"),
        case("load", "i32"),
        case("fadd", "f32").with(|it| it.space = 3),
        case("fadd", "f32").with(|it| it.flags.push("--exact-denormals".into())),
        case("add", "i32").with(|it| it.is_aligned = false),
        case("add", "i32").with(|it| it.space = 4),
        case("add", "i32").with(|it| it.space = 7),
        ordered(case("fence", "i32")),
        ordered(case("add", "i32")),
        ordered(case("umax", "i64")),
    ]
}

impl Case {
    /// Relaxed, at device scope, on global memory, with an unused result.
    pub fn new(target: &str, operation: &'static str, ty: &str) -> Self {
        Self {
            target: target.into(),
            flags: Vec::new(),
            operation,
            ty: ty.into(),
            ordering: "relaxed",
            scope: "device",
            space: 1,
            promises: Vec::new(),
            per_element: ty.starts_with("vector") && operation != "cmpxchg",
            is_used: false,
            is_aligned: true,
            in_memref: false,
            in_kernel: true,
            has_fence: false,
        }
    }

    pub fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut changed = self.clone();
        change(&mut changed);
        changed
    }

    pub fn is_float(&self) -> bool {
        self.ty.contains('f')
    }

    fn is_valid(&self) -> bool {
        let takes_any = ["load", "store", "cmpxchg", "update", "xchg"].contains(&self.operation);
        takes_any || self.operation.starts_with('f') == self.is_float()
    }

    /// On one line.
    fn function(&self, number: usize) -> String {
        let Self { ty, space, .. } = self;
        let (base, address) = match self.in_memref {
            true => (format!("memref<?x{ty}, {space}>"), "%p[%i]"),
            false => (format!("!llvm.ptr<{space}>"), "%p"),
        };
        let text = |is_there, text: &str| {
            if is_there {
                text.to_owned()
            } else {
                String::new()
            }
        };
        let per_element = text(self.per_element, "per_element");
        let promises = format!("assume({})", self.promises.join(", "));
        let promises = text(!self.promises.is_empty(), &promises);
        let alignment = text(!self.is_aligned, "{alignment = 1}");
        let (ordering, scope) = (self.ordering, self.scope);
        let how = format!("{ordering} {scope} {per_element}");
        let place = format!("{address} {promises} {alignment} : {base} -> {ty}");
        let op = match self.operation {
            "fence" => format!("mem.fence {ordering} {scope}"),
            "load" => format!("%old = mem.load {how} {place}"),
            "store" => format!("mem.store {how} %v, {place}"),
            "cmpxchg" => {
                format!("%old, %ok = mem.cmpxchg {ordering} relaxed {scope} %v, %v, {place}")
            }
            "update" => format!(
                "%old, %new = atomic.modify {how} {place} {{ ^bb0(%x: {ty}): \
                 %y = arith.{} %x, %v : {ty} atomic.yield %y : {ty} }}",
                if self.is_float() { "mulf" } else { "muli" }
            ),
            kind => format!("%old = mem.rmw {kind} {how} %v, {place}"),
        };
        let keep = format!("memref.store %old, %kept[] : memref<{ty}, 1>");
        let keep = text(self.is_used && op.starts_with("%old"), &keep);
        // It may fence, as nothing is known of it, and it has no remark of its own.
        let fence = text(self.has_fence, "func.call @unknown() : () -> ()");
        let (dialect, mark) = match self.in_kernel && self.is_gpu() {
            true => ("gpu", "kernel"),
            false => ("func", ""),
        };
        format!(
            "{dialect}.func @case{number}(%p: {base}, %i: index, %v: {ty}, %kept: memref<{ty}, 1>) \
             {mark} {{ {op} {keep} {fence} {dialect}.return }}\n"
        )
    }

    fn is_gpu(&self) -> bool {
        (["sm_", "gfx", "metal"].iter()).any(|start| self.target.starts_with(start))
    }
}

/// The diagnostics of one case, and its code if that was asked for.
#[derive(Clone, Default)]
pub struct Answer {
    pub diagnostics: Vec<Value>,
    pub code: String,
}

impl Answer {
    pub fn error(&self) -> Option<&Value> {
        (self.diagnostics.iter()).find(|it| it["severity"] == "error")
    }

    pub fn has_outcome(&self, outcome: &str) -> bool {
        self.diagnostics.iter().any(|it| it["outcome"] == outcome)
    }

    pub fn has_action(&self, actions: &[&str]) -> bool {
        let mut rules = self.diagnostics.iter().flat_map(|it| list(&it["rules"]));
        rules.any(|rule| actions.contains(&text(&rule["action"])))
    }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// One run of the tool for each target and set of flags. Without `wants_code`, one more op is
/// refused, so that the legalizer stops once it has planned them all.
pub fn compile(cases: &[Case], wants_code: bool) -> Vec<Answer> {
    let mut runs = IndexMap::<_, Vec<usize>>::new();
    for (number, case) in cases.iter().enumerate() {
        let key = (&case.target, &case.flags);
        runs.entry(key).or_default().push(number);
    }
    let mut answers = vec![Answer::default(); cases.len()];
    for ((target, flags), numbers) in runs {
        let mut source = String::from("gpu.module @m { func.func private @unknown()\n");
        source.extend(numbers.iter().map(|&it| cases[it].function(it)));
        if !wants_code {
            let refused = Case::new(target, "add", "i32").with(|it| it.is_aligned = false);
            source += &refused.function(cases.len());
        }
        let target = format!("--target={target}");
        let mut all = vec![
            "--convert-atomics",
            "--explain",
            "--diagnostics=json",
            &target,
        ];
        all.extend(flags.iter().map(String::as_str));
        let run = opt(&all, source + "}");
        assert_eq!(
            run.status,
            Some((!wants_code).into()),
            "{all:?}\n{}",
            run.stderr
        );
        for line in run.stderr.lines() {
            let diagnostic: Value = serde_json::from_str(line).expect(line);
            let row = diagnostic["position"]["line"].as_u64().expect(line) as usize;
            if let Some(&number) = numbers.get(row - 2) {
                answers[number].diagnostics.push(diagnostic);
            }
        }
        for function in run.text().split(".func @case").skip(1) {
            let (number, code) = function.split_once('(').unwrap();
            answers[number.parse::<usize>().unwrap()].code = code.into();
        }
        for number in numbers {
            let is_silent = answers[number].diagnostics.is_empty();
            assert!(!is_silent, "{:?}\n{}", cases[number], run.stderr);
        }
    }
    answers
}
