//! Input whose every line doubles what it stands for gets a result or a refusal at once.

use super::*;

/// Each line after the first is `link`, with `NEW` and `OLD` for its number and the one before.
fn doubling(levels: usize, first: &str, link: &str, last: &str) -> String {
    let line = |old: usize| {
        (link.replace("OLD", &old.to_string())).replace("NEW", &(old + 1).to_string()) + "\n"
    };
    let links: String = (0..levels).map(line).collect();
    format!(
        "{first}\n{links}{}",
        last.replace("OLD", &levels.to_string())
    )
}

fn types(levels: usize, last: &str) -> String {
    doubling(
        levels,
        "%t0 = type {i8}",
        "%tNEW = type {%tOLD, %tOLD}",
        last,
    )
}

#[test]
fn llvm_types_and_constants() {
    let aliases = doubling(
        40,
        "@a0 = global i8 0",
        "@aNEW = alias i8, getelementptr (i8, ptr @aOLD, i64 ptrtoint (ptr @aOLD to i64))",
        "",
    );
    for flags in [&[][..], &X86] {
        assert_error(
            opt(flags, fault("refused/type-doubling.ll")),
            42,
            "too large",
        );
        for user in [
            "declare void @f(%tOLD)",
            "declare void @f(ptr byval(%tOLD))",
            "define void @f() { alloca %tOLD ret void }",
            "@g = global ptr getelementptr (%tOLD, ptr null, i32 1)",
        ] {
            assert_error(opt(flags, types(40, user)), 42, "too large");
        }
        assert_contains(&opt(flags, &aliases).failure(1), "too large");
        opt(flags, types(8, "@g = external global %tOLD")).success();
    }
}

#[test]
fn many_uses_of_a_large_type() {
    let uses: String = (0..2000)
        .map(|n| format!("@g{n} = external global %tOLD\n"))
        .collect();
    assert_contains(&opt(&[], types(15, &uses)).failure(1), "too large");
    opt(&X86, types(15, &uses)).success();

    let uses = "func.func private @f(".to_owned() + &["!tOLD"; 2000].join(", ") + ")";
    let source = doubling(18, "!t0 = i8", "!tNEW = tuple<!tOLD, !tOLD>", &uses);
    assert_error(opt(&[], source), 20, "expand to more than");
}

#[test]
fn mlir_type_aliases() {
    for link in [
        "!tNEW = !llvm.struct<(!tOLD, !tOLD)>",
        r#"!tNEW = !llvm.struct<"tNEW", (!tOLD, !tOLD)>"#,
    ] {
        let source = doubling(40, "!t0 = i8", link, "llvm.func @f(!tOLD)");
        assert_contains(&opt(&[], source).failure(1), "expands to more than");
    }
}

#[test]
fn mlir_locations() {
    let link = r#"#aNEW = loc(fused[#aOLD, "x"(#aOLD)])"#;
    let user = "mem.fence acquire device loc(#aOLD)";
    let source = doubling(40, r#"#a0 = loc("a":3:4)"#, link, user);
    assert_contains(&opt(&X86, source).failure(1), "expands to more than");
}

#[test]
fn llvm_metadata_stays_shared() {
    let user =
        "define void @f(ptr %p) { atomicrmw add ptr %p, i32 1 monotonic, !mine !OLD ret void }
                !named = !{!OLD}";
    let source = doubling(40, "!0 = !{}", "!NEW = !{!OLD, !OLD}", user);
    for flags in [&[][..], &X86] {
        opt(flags, &source).success();
    }
}
