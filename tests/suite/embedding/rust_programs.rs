//! The programs of docs/embedding.md, compiled into the suite. A binary for each would hold all of LLVM.

use std::cell::RefCell;

thread_local! {
    static PRINTED: RefCell<String> = const { RefCell::new(String::new()) };
}

/// It takes the place of the standard one in the programs.
macro_rules! println {
    ($($arguments:tt)*) => {{
        let line = format!($($arguments)*) + "\n";
        super::PRINTED.with_borrow_mut(|printed| printed.push_str(&line));
    }};
}

macro_rules! programs {
    ($($name:ident)*) => {
        $(mod $name {
            include!(concat!("../../../examples/embedding/", stringify!($name), ".rs"));

            pub fn run() {
                main().unwrap()
            }
        })*

        /// Runs a program, and gives what it printed.
        pub fn output_of(program: &str) -> String {
            match program {
                $(stringify!($name) => $name::run(),)*
                _ => panic!("there is no program `{program}`"),
            }
            PRINTED.take()
        }
    };
}

programs!(compile pipeline plan);
