//! Input at a limit works, and input past it is refused before it can overflow the stack.

use crate::support::{ADD, assert_contains, opt, opt_file, update_with};

fn nested_regions(depth: usize) -> String {
    let (open, close) = ("scf.execute_region {\n", "scf.yield\n}\n");
    let update = update_with(ADD);
    let (head, rest) = update.split_once('\n').unwrap();
    let (atomic, _) = rest.split_once("return").unwrap();
    format!(
        "{head}\n{}{atomic}{}return %v : i32\n}}",
        open.repeat(depth),
        close.repeat(depth)
    )
}

fn affine(expression: &str) -> String {
    format!("module attributes {{test.map = affine_map<(d0)[s0] -> ({expression})>}} {{}}")
}

/// Each alias after the first is `link`, with `@` standing for the one before.
fn aliases(count: usize, link: &str) -> String {
    let link = |i| format!("#a{} = {}\n", i + 1, link.replace('@', &format!("#a{i}")));
    let chain: String = (0..count).map(link).collect();
    format!("#a0 = loc(unknown)\n{chain}module attributes {{test.chain = #a{count}}} {{}}")
}

#[track_caller]
fn assert_refused(source: &str, place: &str, cause: &str) {
    let errors = opt(&[], source).failure(1);
    assert!(errors.starts_with(&format!("<stdin>:{place}")), "{errors}");
    assert_contains(&errors, cause);
}

#[test]
fn nesting() {
    let deepest = opt(&["--convert-atomic-to-x86"], nested_regions(997));
    assert_contains(&deepest.success(), "x64.rmw");
    assert_refused(&nested_regions(50_000), "1001:20:", "limit of 1000");
    for opener in ["[", "(", "tuple<"] {
        assert_refused(
            &format!("#a = {}", opener.repeat(50_000)),
            "1:",
            "limit of 1000",
        );
    }
}

#[test]
fn affine_expressions() {
    for (link, end) in [
        ("-", "d0"),
        ("d0 floordiv s0 + ", "d0"),
        ("(d0 mod s0) + ", "d0"),
    ] {
        opt(&[], affine(&(link.repeat(500) + end))).success();
        assert_refused(
            &affine(&(link.repeat(50_000) + end)),
            "1:",
            "1000 operators",
        );
    }
}

#[test]
fn chained_aliases() {
    opt(&[], aliases(3999, "[@]")).success();
    assert_refused(&aliases(50_000, "[@]"), "4001:", "limit of 4000");
    assert_refused(
        &aliases(50_000, "loc(\"name\"(@))"),
        "2001:",
        "limit of 4000",
    );
    assert_refused(&aliases(100, "[@, @]"), "", "expands to more than");
    opt(&[], aliases(12, "loc(callsite(@ at @))")).success();
}

#[test]
fn size() {
    assert_contains(
        &opt_file(&[], "/dev/zero").failure(1),
        "/dev/zero:1:1: error",
    );
}

#[test]
fn long_but_shallow_text_is_within_the_limits() {
    let (brackets, negatives) = ("([{<-".repeat(2000), vec!["-1"; 5000].join(", "));
    let constraints = vec!["d0 - 1 >= 0, d0 <= 9"; 1500].join(", ");
    let source = format!(
        "// {brackets}
         module attributes {{test.text = \"\\\"{brackets}\", test.list = [{negatives}],
                             test.set = affine_set<(d0) : ({constraints})>}} {{}}"
    );
    assert_contains(&opt(&[], source).success(), "test.list");
}

#[test]
fn nesting_in_llvm_ir() {
    let array = |depth| {
        let (open, close) = ("[1 x ".repeat(depth), "]".repeat(depth));
        format!("@g = external global {open}i8{close}")
    };
    // Each type is used before it is defined.
    let named = |depth| {
        let link = |i| format!("%t{i} = type {{ %t{} }}\n", i + 1);
        let chain: String = (0..depth).map(link).collect();
        format!("{chain}%t{depth} = type {{ i8 }}\n@g = external global %t0")
    };
    let brackets = "([{<".repeat(2000);
    let shallow = format!("; {brackets}\nsource_filename = \"\\5C{brackets}\"\n@g = global i8 0");
    for source in [array(1000), named(1000), shallow] {
        opt(&["--convert-atomic-to-x86", "--emit=llvm"], source).success();
    }
    assert_refused(&array(50_000), "1:5022:", "limit of 1000");
    assert_refused(&named(50_000), "49000:1:", "limit of 1000");
}
