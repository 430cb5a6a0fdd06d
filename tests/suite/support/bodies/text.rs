//! Writes a body as MLIR.

use super::{
    Body, Element, Kind, OLD, OPERANDS, REVERSED, SWITCHES, Spelling, Term, Type, Variable,
};

impl Body {
    /// A function that returns the old value and the new one, after the functions that it calls.
    pub fn function(&self, name: &str) -> String {
        let (ty, (callees, code)) = (self.ty, self.code(name));
        format!(
            "{callees}func.func @{name}(%p: !llvm.ptr<1>, %a: {ty}, %b: {ty}, %c: i1, %d: i1) \
             -> ({ty}, {ty}) {{\n{code}return %old, %new : {ty}, {ty}\n}}\n"
        )
    }

    /// The functions that the body calls, whose names start with `name`, and code that makes `%old`
    /// and `%new` of `%p`, `%a`, `%b`, `%c` and `%d`.
    pub fn code(&self, name: &str) -> (String, String) {
        let (ty, switch) = (self.ty, Type::scalar(Element::Int(1)));
        let mut writer = Writer {
            name,
            ..Writer::default()
        };
        writer.scope = vec![
            (OPERANDS[0], "%a".into(), ty),
            (OPERANDS[1], "%b".into(), ty),
            (SWITCHES[0], "%c".into(), switch),
            (SWITCHES[1], "%d".into(), switch),
        ];
        for (variable, term) in &self.captured {
            let value = writer.term(term);
            writer.scope.push((*variable, value, term.ty));
        }
        writer.text += &format!(
            "%old, %new = atomic.modify relaxed device {}%p{} : !llvm.ptr<1> -> {ty} {{\n\
             ^bb0(%x: {ty}):\n",
            if self.per_element { "per_element " } else { "" },
            if self.is_masked { " if %d" } else { "" },
        );
        writer.scope.push((OLD, "%x".into(), ty));
        let mut yielded = writer.term(&self.result);
        if let Some(condition) = &self.write_if {
            yielded += &format!(" if {}", writer.term(condition));
        }
        writer.text += &format!("atomic.yield {yielded} : {ty}\n}}\n");
        (writer.callees, writer.text)
    }
}

#[derive(Default)]
struct Writer<'a> {
    name: &'a str,
    text: String,
    callees: String,
    /// Each variable that can be used here, with its name in the text.
    scope: Vec<(Variable, String, Type)>,
    names: usize,
}

impl Writer<'_> {
    fn fresh_name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    fn define(&mut self, op: &str) -> String {
        let name = self.fresh_name();
        self.text += &format!("{name} = {op}\n");
        name
    }

    fn lookup(&self, variable: Variable) -> String {
        let found = self.scope.iter().rfind(|entry| entry.0 == variable);
        found.unwrap().1.clone()
    }

    fn values(&mut self, terms: &[Term]) -> String {
        let names: Vec<_> = terms.iter().map(|term| self.term(term)).collect();
        names.join(", ")
    }

    /// The term's own code, which ends in `terminator`.
    fn block(&mut self, term: &Term, terminator: &str) -> String {
        let outer = std::mem::take(&mut self.text);
        let value = self.term(term);
        let code = std::mem::replace(&mut self.text, outer);
        format!("{code}{terminator} {value} : {}\n", term.ty)
    }

    /// Writes the term's code, and gives its value's name.
    fn term(&mut self, term: &Term) -> String {
        let (ty, operands) = (term.ty, &term.operands[..]);
        let op = match term.kind {
            Kind::Variable(REVERSED) => {
                let (old, lanes) = (self.lookup(OLD), Vec::from_iter((0..ty.lanes).rev()));
                format!("vector.shuffle {old}, {old} {lanes:?} : {ty}, {ty}")
            }
            Kind::Variable(variable) => return self.lookup(variable),
            Kind::Constant(bits) => format!("arith.constant {} : {ty}", literal(ty, bits)),
            Kind::Arithmetic(op, flags) => {
                format!(
                    "{op} {}{} : {ty}",
                    self.values(operands),
                    attribute(ty, flags)
                )
            }
            Kind::Cast(op) => {
                format!(
                    "{op} {} : {} to {ty}",
                    self.values(operands),
                    operands[0].ty
                )
            }
            Kind::Compare(predicate, flags) => {
                let (values, ty) = (self.values(operands), operands[0].ty);
                let op = if ty.element.is_float() {
                    "cmpf"
                } else {
                    "cmpi"
                };
                format!(
                    "arith.{op} {predicate}, {values}{} : {ty}",
                    attribute(ty, flags)
                )
            }
            Kind::Affine(op @ ("min" | "max")) => {
                let values = self.values(operands);
                format!("affine.{op} affine_map<()[m, n] -> (m, n)>()[{values}]")
            }
            Kind::Affine(op) => {
                let values = self.values(operands);
                format!("affine.apply affine_map<()[m, n] -> (m {op} n)>()[{values}]")
            }
            Kind::Choice(spelling) => self.choice(spelling, term),
            Kind::Let(variable) => {
                let value = self.term(&operands[0]);
                self.scope.push((variable, value, operands[0].ty));
                let result = self.term(&operands[1]);
                self.scope.pop();
                return result;
            }
            Kind::Call => self.call(&operands[0]),
            Kind::Loop { carried, is_affine } => self.repeat(carried, is_affine, term),
        };
        self.define(&op)
    }

    fn choice(&mut self, spelling: Spelling, Term { ty, operands, .. }: &Term) -> String {
        if spelling == Spelling::Select {
            let values = self.values(operands);
            return format!("arith.select {values} : {}, {ty}", operands[0].ty);
        }
        let test = self.term(&operands[0]);
        let [then, otherwise] = [1, 2].map(|arm| self.block(&operands[arm], "scf.yield"));
        match spelling {
            Spelling::If => format!("scf.if {test} -> {ty} {{\n{then}}} else {{\n{otherwise}}}"),
            _ => format!(
                "scf.execute_region -> {ty} {{\ncf.cond_br {test}, ^then, ^else\n\
                 ^then:\n{then}^else:\n{otherwise}}}"
            ),
        }
    }

    /// The callee takes every variable in scope.
    fn call(&mut self, result: &Term) -> String {
        let outer = self.scope.clone();
        let (mut arguments, mut types, mut parameters) = (vec![], vec![], vec![]);
        for (place, (_, argument, ty)) in outer.iter().enumerate() {
            self.scope[place].1 = self.fresh_name();
            parameters.push(format!("{}: {ty}", self.scope[place].1));
            arguments.push(argument.clone());
            types.push(ty.to_string());
        }
        let callee = format!("@{}_callee{}", self.name, self.names);
        let (code, ty) = (self.block(result, "return"), result.ty);
        self.scope = outer;
        let [arguments, types, parameters] = [arguments, types, parameters].map(|l| l.join(", "));
        self.callees += &format!("func.func private {callee}({parameters}) -> {ty} {{\n{code}}}\n");
        format!("func.call {callee}({arguments}) : ({types}) -> {ty}")
    }

    fn repeat(&mut self, carried: Variable, is_affine: bool, term: &Term) -> String {
        let (ty, trips) = (term.ty, &term.operands[0]);
        let (dialect, range) = match trips.kind {
            Kind::Constant(trips) if is_affine => ("affine", format!("0 to {trips}")),
            _ => {
                let [zero, one] = [0, 1].map(|bits| self.term(&Term::constant(trips.ty, bits)));
                ("scf", format!("{zero} to {} step {one}", self.term(trips)))
            }
        };
        let first = self.term(&term.operands[1]);
        let (counter, value) = (self.fresh_name(), self.fresh_name());
        self.scope.push((carried, value.clone(), ty));
        let code = self.block(&term.operands[2], &format!("{dialect}.yield"));
        self.scope.pop();
        format!(
            "{dialect}.for {counter} = {range} iter_args({value} = {first}) -> ({ty}) {{\n{code}}}"
        )
    }
}

fn literal(ty: Type, bits: u128) -> String {
    let element = match ty.element {
        Element::Float(_) => format!("{bits:#X}"),
        element => element.signed(bits).to_string(),
    };
    match ty.lanes {
        1 => element,
        _ => format!("dense<{element}>"),
    }
}

fn attribute(ty: Type, flags: &str) -> String {
    match flags {
        "" => String::new(),
        _ if ty.element.is_float() => format!(" fastmath<{flags}>"),
        _ => format!(" overflow<{flags}>"),
    }
}
