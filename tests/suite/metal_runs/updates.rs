//! Every kind of update on every scalar type. One kernel applies each kind to a row of its own.

use super::case::{Buffer, Case, GROUP, THREADS, draw};
use rustc_apfloat::{
    Float,
    ieee::{BFloat, Half, Single},
};

/// The elements that contending threads share. With an odd count, rows start inside words.
const SLOTS: usize = 7;

/// Kinds that get a kernel of their own, as metal2vulkan fails on them or on the mixture. Each
/// row has the case that they leave.
const SET_APART: [(&str, &[&str]); 6] = [
    ("own_f32", &["fadd", "fsub"]),
    ("contended_f32", &["fadd", "fsub"]),
    ("threadgroup_i32", &["sub"]),
    ("own_bf16", &["fmaximum", "fminimum", "square_and_add"]),
    ("contended_bf16", &["fmaximum", "fminimum"]),
    ("threadgroup_bf16", &["fmaximum", "fminimum"]),
];

pub fn cases() -> Vec<Case> {
    let mut cases = vec![contended_by_halves()];
    let mut add = |family: &str, make: fn(&str, Type, &[Kind]) -> Case, ty: Type, all: &[Kind]| {
        let name = format!("{family}_{}", ty.0);
        let row = SET_APART.iter().find(|(case, _)| *case == name);
        let is_apart = |(kind, _): &Kind| row.is_some_and(|(_, kinds)| kinds.contains(kind));
        let (apart, kinds): (Vec<Kind>, Vec<Kind>) = all.iter().copied().partition(is_apart);
        cases.push(make(&name, ty, &kinds));
        if let Some((first, _)) = apart.first() {
            cases.push(make(&format!("{name}_{first}"), ty, &apart));
        }
    };
    for ty in ["i8", "i16", "i32", "f16", "bf16", "f32"].map(Type) {
        let (commuting, others) = match ty.is_float() {
            true => (COMMUTING_FLOAT_KINDS, OTHER_FLOAT_KINDS),
            false => (COMMUTING_INTEGER_KINDS, OTHER_INTEGER_KINDS),
        };
        add("own", own_elements, ty, &[commuting, others].concat());
        add("contended", contended, ty, commuting);
        add("threadgroup", contended_in_threadgroup, ty, commuting);
    }
    cases
}

/// The references compute on whole numbers, which are small enough for any float to hold.
#[derive(Clone, Copy)]
struct Type(&'static str);

impl Type {
    fn bits(self) -> usize {
        self.0.trim_start_matches(['i', 'b', 'f']).parse().unwrap()
    }

    fn is_float(self) -> bool {
        self.0.contains('f')
    }

    fn wrap(self, number: i64) -> i64 {
        let spare = 64 - self.bits();
        number << spare >> spare
    }

    fn draw(self, count: usize, seed: u64) -> Vec<i64> {
        draw(count, seed, |random| match self.is_float() {
            true => random.i64(-4..=4),
            false => self.wrap(random.i64(..)),
        })
    }

    fn bytes(self, numbers: &[i64]) -> Vec<u8> {
        let bits = |number: i128| match self.0 {
            "f16" => Half::from_i128(number).value.to_bits(),
            "bf16" => BFloat::from_i128(number).value.to_bits(),
            "f32" => Single::from_i128(number).value.to_bits(),
            _ => number as u128,
        };
        let all_bytes = numbers.iter().map(|&it| bits(it.into()).to_le_bytes());
        Vec::from_iter(all_bytes.flat_map(|bytes| bytes.into_iter().take(self.bits() / 8)))
    }
}

/// An RMW kind, or one of the other ops in `statement`, and what it makes of `x` and `v`.
type Kind = (&'static str, fn(i64, i64) -> i64);

/// The kinds whose result is the same in any order.
const COMMUTING_INTEGER_KINDS: &[Kind] = &[
    ("add", i64::wrapping_add),
    ("sub", i64::wrapping_sub),
    ("and", |x, v| x & v),
    ("or", |x, v| x | v),
    ("xor", |x, v| x ^ v),
    ("max", i64::max),
    ("min", i64::min),
    ("umax", |x, v| if below(x, v) { v } else { x }),
    ("umin", |x, v| if below(x, v) { x } else { v }),
    ("multiply_by_odd", |x, v| x.wrapping_mul(v | 1)),
];
const OTHER_INTEGER_KINDS: &[Kind] = &[
    ("xchg", |_, v| v),
    ("nand", |x, v| !(x & v)),
    ("uinc_wrap", |x, v| if below(x, v) { x + 1 } else { 0 }),
    ("udec_wrap", |x, v| if below(x - 1, v) { x - 1 } else { v }),
    ("usub_cond", |x, v| if below(x, v) { x } else { x - v }),
    ("usub_sat", |x, v| if below(x, v) { 0 } else { x - v }),
    ("cmpxchg", |x, v| if x == v { !v } else { x }),
];
const COMMUTING_FLOAT_KINDS: &[Kind] = &[
    ("fadd", |x, v| x + v),
    ("fsub", |x, v| x - v),
    ("fmax", i64::max),
    ("fmin", i64::min),
    ("fmaximum", i64::max),
    ("fminimum", i64::min),
];
const OTHER_FLOAT_KINDS: &[Kind] = &[("xchg", |_, v| v), ("square_and_add", |x, v| x * x + v)];

fn below(a: i64, b: i64) -> bool {
    (a as u64) < b as u64
}

/// Applies `%v` at `place`, which ends with its type, and gives `%old{row}`.
fn statement(kind: &str, row: usize, scope: &str, place: &str, Type(ty): Type) -> String {
    let modify = |body: String| {
        format!(
            "%old{row}, %new{row} = atomic.modify relaxed {scope} {place} -> {ty} {{
             ^bb0(%x: {ty}):
               {body}
               atomic.yield %y : {ty}
             }}"
        )
    };
    match kind {
        "multiply_by_odd" => modify(format!(
            "%one = arith.constant 1 : {ty}
             %odd = arith.ori %v, %one : {ty}
             %y = arith.muli %x, %odd : {ty}"
        )),
        "square_and_add" => modify(format!("%y = math.fma %x, %x, %v : {ty}")),
        "cmpxchg" => format!(
            "%ones = arith.constant -1 : {ty}
             %flipped = arith.xori %v, %ones : {ty}
             %old{row}, %won = mem.cmpxchg relaxed relaxed {scope} %v, %flipped, {place} -> {ty}"
        ),
        _ => format!("%old{row} = mem.rmw {kind} relaxed {scope} %v, {place} -> {ty}"),
    }
}

fn each_row(kinds: &[Kind], text: impl Fn(&str, usize) -> String) -> String {
    let rows = kinds.iter().enumerate();
    String::from_iter(rows.map(|(row, (kind, _))| {
        let text = text(kind, row);
        format!("%row{row} = arith.constant {row} : index\n{text}\n")
    }))
}

/// Each thread has an element to itself, so it contends only for the word, and knows its old value.
fn own_elements(name: &str, ty: Type, kinds: &[Kind]) -> Case {
    let values = ty.draw(THREADS, 1);
    let mut initial = ty.draw(kinds.len() * THREADS, 2);
    // Equal operands are an edge of most kinds.
    for i in (0..initial.len()).step_by(5) {
        initial[i] = values[i % THREADS];
    }
    let update = |(i, &x): (usize, &i64)| kinds[i / THREADS].1(x, values[i % THREADS]);
    let expected = Vec::from_iter(initial.iter().enumerate().map(update));

    let rows = format!("memref<{}x{THREADS}x{}>", kinds.len(), ty.0);
    let list = format!("memref<{THREADS}x{}>", ty.0);
    let updates = each_row(kinds, |kind, row| {
        let place = format!("%aligned[%row{row}, %t] : {rows}");
        let update = statement(kind, row, "device", &place, ty);
        format!("{update}\nmemref.store %old{row}, %olds[%row{row}, %t] : {rows}")
    });
    Case::new(
        name,
        &format!("(%memory: {rows}, %olds: {rows}, %values: {list})"),
        &format!(
            "%aligned = memref.assume_alignment %memory, 4 : {rows}
             %v = memref.load %values[%t] : {list}
             {updates}"
        ),
        vec![
            Buffer::updated(&ty.bytes(&initial), &ty.bytes(&expected)),
            Buffer::output(&ty.bytes(&initial)),
            Buffer::input(&ty.bytes(&values)),
        ],
    )
}

/// The buffers of a kernel in which every `sharers` threads update one table, with a row a kind.
fn contended_buffers(ty: Type, kinds: &[Kind], sharers: usize) -> Vec<Buffer> {
    let values = ty.draw(THREADS, 3);
    // The early slots get few updates, so that `and` and `or` leave some bits alone.
    let slots = draw(THREADS, 4, |random| random.u32(1..1 << SLOTS).ilog2());
    let initial = ty.draw(THREADS / sharers * kinds.len() * SLOTS, 5);
    let mut expected = initial.clone();
    for t in 0..THREADS {
        for (row, (_, apply)) in kinds.iter().enumerate() {
            let x = &mut expected[(t / sharers * kinds.len() + row) * SLOTS + slots[t] as usize];
            *x = ty.wrap(apply(*x, values[t]));
        }
    }
    vec![
        Buffer::updated(&ty.bytes(&initial), &ty.bytes(&expected)),
        Buffer::input(&slots),
        Buffer::input(&ty.bytes(&values)),
    ]
}

/// The parameters for those buffers, and the ops that give `%slot` and `%v`.
fn contended_prologue(Type(ty): Type, memory: &str) -> (String, String) {
    let (slots, values) = (
        format!("memref<{THREADS}xi32>"),
        format!("memref<{THREADS}x{ty}>"),
    );
    let loads = format!(
        "%number = memref.load %slots[%t] : {slots}
         %slot = arith.index_castui %number : i32 to index
         %v = memref.load %values[%t] : {values}"
    );
    let parameters = format!("(%memory: {memory}, %slots: {slots}, %values: {values})");
    (parameters, loads)
}

fn contended(name: &str, ty: Type, kinds: &[Kind]) -> Case {
    let rows = format!("memref<{}x{SLOTS}x{}>", kinds.len(), ty.0);
    let (parameters, loads) = contended_prologue(ty, &rows);
    let updates = each_row(kinds, |kind, row| {
        let place = format!("%aligned[%row{row}, %slot] : {rows}");
        statement(kind, row, "device", &place, ty)
    });
    Case::new(
        name,
        &parameters,
        &format!("%aligned = memref.assume_alignment %memory, 4 : {rows}\n{loads}\n{updates}"),
        contended_buffers(ty, kinds, THREADS),
    )
}

/// Each threadgroup copies its table in, updates it, and copies it out.
fn contended_in_threadgroup(name: &str, ty: Type, kinds: &[Kind]) -> Case {
    let element = ty.0;
    let (groups, count) = (THREADS / GROUP, kinds.len());
    let tables = format!("memref<{groups}x{count}x{SLOTS}x{element}>");
    let table = format!("memref<{count}x{SLOTS}x{element}, #gpu.address_space<workgroup>>");
    let (parameters, loads) = contended_prologue(ty, &tables);
    let outside = format!("%memory[%group, %lane, %column] : {tables}");
    let inside = format!("%table[%lane, %column] : {table} -> {element}");
    let copy = |one_element: String| {
        format!(
            "scf.if %has_row {{
               scf.for %column = %zero to %columns step %step {{
                 {one_element}
               }}
             }}"
        )
    };
    let copy_in = copy(format!(
        "%x = memref.load {outside}\nmem.store relaxed workgroup %x, {inside}"
    ));
    let copy_out = copy(format!(
        "%x = mem.load relaxed workgroup {inside}\nmemref.store %x, {outside}"
    ));
    let updates = each_row(kinds, |kind, row| {
        let place = format!("%table[%row{row}, %slot] : {table}");
        statement(kind, row, "workgroup", &place, ty)
    });
    Case::new(
        name,
        &format!("{parameters} workgroup(%table: {table})"),
        &format!(
            "%group = gpu.block_id x
             %lane = gpu.thread_id x
             %zero = arith.constant 0 : index
             %step = arith.constant 1 : index
             %rows = arith.constant {count} : index
             %columns = arith.constant {SLOTS} : index
             %has_row = arith.cmpi ult, %lane, %rows : index
             {loads}
             {copy_in}
             gpu.barrier
             {updates}
             gpu.barrier
             {copy_out}"
        ),
        contended_buffers(ty, kinds, GROUP),
    )
}

/// The 64-bit kinds that Metal has under `reduction`. That promise covers a whole memref, so each
/// kind gets a buffer.
fn contended_by_halves() -> Case {
    let (ty, kinds) = (Type("i64"), &COMMUTING_INTEGER_KINDS[..5]);
    let list = format!("memref<{SLOTS}xi64>");
    let (parameters, mut body) = contended_prologue(ty, &list);
    let mut parameters = parameters.replace("%memory", "%add");
    let mut buffers = contended_buffers(ty, &kinds[..1], THREADS);
    for kind @ (name, _) in &kinds[1..] {
        parameters = parameters.replace(')', &format!(", %{name}: {list})"));
        buffers.push(contended_buffers(ty, &[*kind], THREADS).remove(0));
    }
    body += "\n";
    body += &each_row(kinds, |kind, row| {
        let place = format!("%{kind}[%slot] assume(reduction) : {list}");
        statement(kind, row, "device", &place, ty)
    });
    Case::new("i64_by_halves", &parameters, &body, buffers)
}
