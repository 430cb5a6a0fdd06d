//! Arm's model, on what the published tests leave out, and the AArch64 rows under it.

use super::{check, file, table_with};
use crate::support::{Run, assert_contains};

/// Instructions are parted by `;`. In both threads X10 to X12 point to `x`, `y` and `z`, X13 to a
/// pointer `p` to `z`, and W1 and W2 hold 1 and 2.
fn judge(threads: [&str; 2], condition: &str) -> Run {
    let registers = [0, 1].map(|thread| {
        "X10=x X11=y X12=z X13=p X1=1 X2=2"
            .split(' ')
            .map(|entry| format!("{thread}:{entry}; "))
            .collect::<String>()
    });
    let columns = threads.map(|thread| Vec::from_iter(thread.split(';')));
    let mut text = format!(
        "AArch64 test\n{{ int *p = &z; {} }}\nP0 | P1 ;\n",
        registers.concat()
    );
    for row in 0..columns[0].len().max(columns[1].len()) {
        let [left, right] = [0, 1].map(|thread| columns[thread].get(row).unwrap_or(&""));
        text += &format!("{left} | {right} ;\n");
    }
    let file = file(&format!("{text}exists ({condition})\n"));
    check(&["litmus", "--model=aarch64", file.path().to_str().unwrap()])
}

fn is_allowed(threads: [&str; 2], condition: &str) -> bool {
    judge(threads, condition).success().ends_with(" holds\n")
}

#[test]
fn a_read_passes_a_write_unless_something_orders_them() {
    for (code, passes) in [
        ("STLR W1,[X10]; LDAR W0,[X11]", false),
        ("STLR W1,[X10]; LDAPR W0,[X11]", true),
        ("STLR W1,[X10]; LDR W0,[X11]; DMB ISH", true),
        ("STLR W1,[X10]; DMB ISH; LDR W0,[X11]; DMB ISH", false),
        ("STR W1,[X10]; DMB ISHLD; DMB ISHST; LDR W0,[X11]", true),
        ("SWPAL W1,W3,[X10]; LDR W0,[X11]", false),
        ("CASAL W3,W1,[X10]; LDR W0,[X11]", false),
        ("SWPA W1,W3,[X10]; LDR W0,[X11]", true),
        ("SWPL W1,W3,[X10]; LDR W0,[X11]", true),
        ("LDADDAL W1,WZR,[X10]; LDR W0,[X11]", true),
        ("STADDL W1,[X10]; LDAR W0,[X11]", false),
        ("STR W1,[X10]; CASAL W2,W1,[X12]; LDR W0,[X11]", true),
        (
            "L: LDAXR W3,[X10]; STLXR W4,W1,[X10]; CBNZ W4,L; LDR W0,[X11]",
            true,
        ),
        (
            "L: LDAXR W3,[X10]; STLXR W4,W1,[X10]; CBNZ W4,L; LDAR W0,[X11]",
            false,
        ),
    ] {
        let fenced = "STR W1,[X11]; DMB SY; LDR W0,[X10]";
        let outcome = "x=1 /\\ 0:X0=0 /\\ 1:X0=0";
        assert_eq!(is_allowed([code, fenced], outcome), passes, "{code}");
    }
}

#[test]
fn a_reader_sees_stale_data_unless_something_orders_its_reads() {
    let writer = "STR W1,[X10]; SWPL W1,W3,[X11]";
    for (code, is_stale) in [
        ("LDXR W3,[X11]; LDR W0,[X10]", true),
        ("LDAXR W3,[X11]; LDR W0,[X10]", false),
        ("LDR W3,[X11]; CBZ W3,L; L: LDR W0,[X10]", true),
        ("LDR W3,[X11]; CBZ W3,L; L: ISB; LDR W0,[X10]", false),
        ("LDR W3,[X11]; ISB; LDR W0,[X10]", true),
        (
            "LDR W3,[X11]; CMP W3,#0; CSEL X4,X10,X12,GT; LDR W0,[X4]",
            true,
        ),
        (
            "LDR W3,[X11]; CMP W3,#0; CSEL X4,X12,X12,GT; LDR W5,[X4]; ISB; LDR W0,[X10]",
            false,
        ),
        (
            "LDXR W3,[X11]; STXR W4,W2,[X11]; CBNZ W4,L; LDAPR W5,[X11]; LDR W0,[X10]; B E; L: MOV W0,#1; E:",
            false,
        ),
    ] {
        assert_eq!(
            is_allowed([writer, code], "1:X3=1 /\\ 1:X0=0"),
            is_stale,
            "{code}"
        );
    }
    let through_pointer = "LDR X3,[X13]; LDR W0,[X3]";
    for (publish, is_stale) in [("STR", true), ("STLR", false)] {
        let writer = format!("STR W1,[X10]; {publish} X10,[X13]");
        assert_eq!(
            is_allowed([&writer, through_pointer], "1:X3=x /\\ 1:X0=0"),
            is_stale
        );
    }
}

#[test]
fn a_write_passes_a_read_unless_it_depends_on_it() {
    let read = "LDR W3,[X11]; CMP W3,#0";
    for (code, passes) in [
        (format!("{read}; STR W1,[X10]"), true),
        (format!("{read}; STR W3,[X12]; STR W1,[X10]"), true),
        (
            format!("{read}; EOR W4,W3,W3; STR W4,[X10]; STR W1,[X10]"),
            false,
        ),
        (format!("{read}; CSEL X4,X10,X10,LE; STR W1,[X4]"), false),
        (
            format!("{read}; CSEL W4,W1,W1,LT; STR W4,[X12]; LDR W5,[X12]; STR W1,[X10]"),
            true,
        ),
        (
            format!("{read}; CSEL W4,W1,W1,GE; STR W4,[X12]; LDAR W5,[X12]; STR W1,[X10]"),
            false,
        ),
        (
            "LDADD W1,W3,[X11]; LDR W4,[X11]; SUB W4,W4,#1; STR W4,[X10]".into(),
            false,
        ),
        ("MOV W3,#1; CAS W3,W2,[X11]; STR W3,[X10]".into(), false),
    ] {
        let other = "LDR W3,[X10]; STLR W1,[X11]";
        assert_eq!(
            is_allowed([other, &code], "0:X3=1 /\\ 1:X3=1"),
            passes,
            "{code}"
        );
    }
}

#[test]
fn an_exclusive_store_fails_after_another_thread_writes() {
    let (pair, other) = ("LDXR W0,[X10]; STXR W4,W1,[X10]", "STR W2,[X10]");
    assert!(!is_allowed([pair, other], "0:X0=0 /\\ 0:X4=0 /\\ x=1"));
    assert!(is_allowed([pair, other], "0:X0=2 /\\ 0:X4=0 /\\ x=1"));
    assert!(is_allowed([pair, ""], "0:X4=1 /\\ x=0"));
    assert!(!is_allowed(["STXR W4,W1,[X10]", ""], "0:X4=0"));
    let own_store = "LDXR W0,[X10]; STR W2,[X10]; STXR W4,W1,[X10]";
    assert!(is_allowed([own_store, ""], "0:X4=0 /\\ x=1"));
}

#[test]
fn each_lse_operation_leaves_its_value() {
    for (operation, value) in [
        ("ADD", 3),
        ("CLR", 2),
        ("EOR", -5),
        ("SET", -1),
        ("SMAX", 6),
        ("SMIN", -3),
        ("UMAX", -3),
        ("UMIN", 6),
    ] {
        let code = format!("MOV W3,#0x6; STR W3,[X10]; MOV W4,#-3; LD{operation} W4,W0,[X10]");
        assert!(
            is_allowed([&code, ""], &format!("0:W0=6 /\\ x={value}")),
            "{code}"
        );
    }
}

#[test]
fn what_has_no_meaning_gets_a_located_reason() {
    for (code, place, cause) in [
        ("NOP;LDRB W0,[X10]", ":5:1:", "`LDRB`"),
        ("DMB NSH", ":4:1:", "`DMB`"),
        ("MOV W31,#1", ":4:5:", "W or X register"),
        ("CMP W0,#1;B.VS L;L:", ":5:1:", "a condition is"),
        ("LDR W0,[X10,#4]", ":4:8:", "no location"),
        ("LDR W0,[X11];LDR W0,[X10,W0,SXTW]", ":5:8:", "no location"),
        (
            "LDXR W0,[X10];STXR W4,W1,[X11]",
            ":5:12:",
            "address of its load",
        ),
        ("L: LDR W0,[X11];CBZ W0,L", ":5:8:", "must go forward"),
        (
            "L: LDXR W0,[X10];ADD W1,W1,#1;STXR W4,W1,[X10];CBNZ W4,L",
            ":7:9:",
            "must go forward",
        ),
    ] {
        let error = judge([code, "STR W1,[X11]"], "x=0").failure(1);
        assert!(error.contains(place) && error.contains(cause), "{error}");
    }
    // Only an execution that the model forbids reads the null pointer.
    let threads = [
        "STR X12,[X10]; STLR W1,[X11]",
        "LDAR W3,[X11]; CBZ W3,L; LDR X4,[X10]; LDR W0,[X4]; L:",
    ];
    assert!(is_allowed(threads, "1:X4=z"));
}

#[test]
fn the_weak_128_bit_load_comes_back_when_its_fence_is_removed() {
    let row = "a64 load bits=128 order=seq_cst has=lse2";
    let report = check(&[
        "mutate",
        "--target=neoverse-v2",
        "--only",
        row,
        "--tests=3000",
    ])
    .success();
    assert!(report.starts_with("caught"), "{report}");

    // Before LSE2 that load is an RMW, which waits for an earlier release.
    let table = table_with(row, &format!("{row} scope=thread"));
    let table = table.path().to_str().unwrap();
    let mapping = |target| {
        check(&[
            "mapping",
            "--target",
            target,
            "--table",
            table,
            "--tests=1000",
        ])
    };
    assert_eq!(mapping("neoverse-n1").status, Some(0));
    let weak = mapping("neoverse-v2");
    assert_eq!(weak.status, Some(1));
    for part in ["i128", "i32", "a64.load memory seq_cst", "dmb ish"] {
        assert_contains(&weak.text(), part);
    }
}

#[test]
fn a_table_from_before_aarch64_is_mutated_for_the_other_targets() {
    let table = check(&["table"]).success();
    let old_line = |line: &str| {
        let words = line.split(' ').filter(|word| !word.starts_with("a64="));
        Vec::from_iter(words).join(" ") + "\n"
    };
    let lines = table.lines().filter(|line| !line.starts_with("a64 "));
    let table = file(&String::from_iter(lines.map(old_line)));
    let table = table.path().to_str().unwrap();
    let only = "x64 rmw|cmpxchg";
    let report = check(&["mutate", "--table", table, "--only", only, "--tests=100"]).success();
    assert_contains(&report, "left out armv8.0");
    assert_contains(&report, "1 caught");
}
