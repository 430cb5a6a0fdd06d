//! The handles that the passes rewrite through.

use mlir_atomics::melior::ir::Module;
use mlir_atomics_ir::{Op, catching_stale_handles};
use std::panic::{AssertUnwindSafe, catch_unwind};

#[test]
#[cfg(debug_assertions)]
fn a_handle_that_is_used_after_an_erase_is_caught() {
    let context = mlir_atomics::context();
    let source = "func.func @f() {\n%c = arith.constant 1 : i32\nreturn\n}\nfunc.func private @g()";
    let module = Module::parse(&context, source).unwrap();
    catching_stale_handles(|| {
        let functions = Vec::from_iter(Op::of_module(&module).children());
        let inner = functions[0].children().next().unwrap();
        let result = inner.result(0);
        functions[0].erase();

        let panics = |stale: &dyn Fn()| catch_unwind(AssertUnwindSafe(stale)).is_err();
        assert!(panics(&|| _ = functions[0].name()));
        assert!(panics(&|| _ = inner.operands()));
        assert!(panics(&|| _ = result.ty()));
        assert_eq!(functions[1].name(), "func.func");
    });
    assert_eq!(Op::of_module(&module).children().count(), 1);
}
