//! One atomic under test, and its MLIR.

use super::{Inputs, Memory, Type, values::Random};
use regex::Regex;
use std::sync::{Arc, LazyLock};

type Oracle = Arc<dyn Fn(u128, [u128; 3]) -> u128 + Send + Sync>;

/// A body sees the old value as `%x`, and captures `%a`, `%b` and `%c`. `$T` stands for its type.
#[derive(Clone)]
pub struct Case {
    pub ty: Type,
    pub operands: [Type; 3],
    pub body: String,
    /// Functions that the body calls.
    pub helpers: String,
    /// Code that defines `%old` and `%new` in place of the `atomic.modify`, with `$ADDRESS` and
    /// `$TYPES` for what comes before and after the colon. The body still says what it must do.
    pub statement: Option<String>,
    /// Gives the new value in place of the body.
    pub oracle: Option<Oracle>,
    pub ordering: &'static str,
    pub promises: &'static str,
    pub per_element: bool,
    /// Whether `%c` is the op's mask.
    pub is_masked: bool,
    /// The memref's element type, or none to go through a pointer.
    pub memref_of: Option<String>,
    pub space: u32,
    pub alignment: usize,
    pub compared_as: Type,
    pub inputs: Inputs,
}

impl Case {
    /// `%a` and `%b` have the type too, and `%c` is an `i1`.
    pub fn new(ty: &str, body: &str) -> Self {
        let parsed = Type::named(ty);
        Self {
            operands: [parsed.clone(), parsed.clone(), Type::named("i1")],
            body: body.into(),
            helpers: String::new(),
            statement: None,
            oracle: None,
            ordering: "relaxed device",
            promises: "",
            per_element: false,
            is_masked: false,
            memref_of: (ty != "!llvm.ptr").then(|| ty.into()),
            space: 1,
            alignment: parsed.size().next_power_of_two(),
            compared_as: parsed.clone(),
            inputs: Inputs::Thorough,
            ty: parsed,
        }
    }

    /// A body of the one op `%x op %a`.
    pub fn binary(ty: &str, op: &str) -> Self {
        Self::new(ty, &format!("%y = {op} %x, %a : $T\natomic.yield %y : $T"))
    }

    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn written_as(self, statement: &str) -> Self {
        self.with(|case| case.statement = Some(statement.into()))
    }

    pub fn expecting(self, new: impl Fn(u128, [u128; 3]) -> u128 + Send + Sync + 'static) -> Self {
        self.with(|case| case.oracle = Some(Arc::new(new)))
    }

    pub(super) fn computes_floats(&self) -> bool {
        let signs = ["f %", "cmpf", "vector.fma", "math.", "complex.", "call"];
        signs.iter().any(|sign| self.body.contains(sign))
    }

    /// `maxnumf` and `minnumf` do not order the zeros.
    pub(super) fn may_give_either_zero(&self) -> bool {
        self.body.contains("numf")
    }

    /// The bytes that must be accessed at once.
    pub(super) fn indivisible_size(&self) -> usize {
        if self.per_element {
            self.ty.element_size()
        } else {
            self.ty.size()
        }
    }

    pub(super) fn stride(&self) -> usize {
        let size = |name| Type::named(name).size().next_power_of_two();
        self.memref_of.as_deref().map_or(1, size)
    }

    pub(super) fn offsets(&self) -> Vec<usize> {
        (Memory::MIDDLE..Memory::MIDDLE + 16)
            .step_by(self.alignment)
            .collect()
    }

    pub(super) fn rows(&self) -> Vec<[u128; 4]> {
        let samples = match &self.inputs {
            Inputs::Rows(rows) => return rows.clone(),
            Inputs::Thorough => 600,
            Inputs::Quick | Inputs::Whole => 200,
        };
        let mut random = Random::new(2);
        let [a, b, c] = &self.operands;
        let mut draw = || [&self.ty, a, b, c].map(|ty| ty.sample(&self.inputs, &mut random));
        let drawn: Vec<_> = (0..samples).map(|_| draw()).collect();
        let mut rows = drawn.clone();
        // Random values are hardly ever equal, and comparisons turn on that.
        rows.extend(
            drawn
                .iter()
                .take(50)
                .map(|&[x, _, b, c]| [x, x & a.mask(), b, c]),
        );
        let operands = a.paired(&self.inputs);
        for x in self.ty.paired(&self.inputs) {
            for &a in &operands {
                let [_, _, b, c] = drawn[rows.len() % samples];
                rows.push([x, a, b, c]);
            }
        }
        rows
    }

    fn memref(&self) -> String {
        format!(
            "memref<?x{}, {}>",
            self.memref_of.as_deref().unwrap_or("i8"),
            self.space
        )
    }

    /// A function that loads the operands, runs `code` and stores `%new`.
    fn wrapped(&self, name: &str, code: &str) -> String {
        let operands = ["a", "b", "c"].iter().zip(&self.operands).enumerate();
        let loads: Vec<_> = operands
            .map(|(slot, (name, ty))| load(name, slot, ty))
            .collect();
        format!(
            "func.func @{name}(%memory: {}, %index: index, %address: !llvm.ptr<{}>, \
             %slots: memref<?xi8>) {{\n{}{code}\n{}return\n}}\n",
            self.memref(),
            self.space,
            loads.concat(),
            store("new", 4, &self.ty),
        )
        .replace("$T", &self.ty.name)
    }

    pub fn function(&self, name: &str) -> String {
        let (mut address, address_type) = match self.memref_of {
            Some(_) => ("%memory[%index]".to_owned(), self.memref()),
            None => ("%address".to_owned(), format!("!llvm.ptr<{}>", self.space)),
        };
        if self.is_masked {
            address += " if %c";
        }
        if !self.promises.is_empty() {
            address += &format!(" assume({})", self.promises);
        }
        let modify = format!(
            "%old, %new = atomic.modify {} {} $ADDRESS : $TYPES {{\n^bb0(%x: $T):\n{}\n}}",
            self.ordering,
            if self.per_element { "per_element" } else { "" },
            self.body,
        );
        let code = (self.statement.as_ref().unwrap_or(&modify))
            .replace("$ADDRESS", &address)
            .replace("$TYPES", &format!("{address_type} -> $T"));
        self.wrapped(name, &format!("{code}\n{}", store("old", 3, &self.ty)))
    }

    /// The body as plain code, which takes `%x` from the old value's slot.
    pub(super) fn twin(&self, name: &str) -> String {
        static GUARDED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"atomic.yield %(\w+) if %(\w+)").unwrap());
        let select = "%${1}_if_$2 = arith.select %$2, %$1, %x : $$T\nscf.yield %${1}_if_$2";
        let body = GUARDED
            .replace_all(&self.body, select)
            .replace("atomic.yield", "scf.yield");
        let x = load("x", 3, &self.ty);
        self.wrapped(
            name,
            &format!("{x}%new = scf.execute_region -> $T {{\n{body}\n}}"),
        )
    }
}

fn view(name: &str, slot: usize, ty: &str) -> String {
    format!(
        "%{name}_offset = arith.constant {} : index
%{name}_slot = memref.view %slots[%{name}_offset][] : memref<?xi8> to memref<{ty}>\n",
        slot * 16
    )
}

// A memref cannot hold a pointer, so its bits go in an integer.
fn load(name: &str, slot: usize, ty: &Type) -> String {
    match ty.name.as_str() {
        "!llvm.ptr" => {
            let bits = load(&format!("{name}_bits"), slot, &Type::named("i64"));
            format!("{bits}%{name} = llvm.inttoptr %{name}_bits : i64 to !llvm.ptr\n")
        }
        ty => format!(
            "{}%{name} = memref.load %{name}_slot[] : memref<{ty}>\n",
            view(name, slot, ty)
        ),
    }
}

fn store(name: &str, slot: usize, ty: &Type) -> String {
    match ty.name.as_str() {
        "!llvm.ptr" => {
            let bits = store(&format!("{name}_bits"), slot, &Type::named("i64"));
            format!("%{name}_bits = llvm.ptrtoint %{name} : !llvm.ptr to i64\n{bits}")
        }
        ty => format!(
            "{}memref.store %{name}, %{name}_slot[] : memref<{ty}>\n",
            view(name, slot, ty)
        ),
    }
}
