//! Tables of exact names.

use rustc_hash::FxHashMap;

/// Gives names a value. In a list, `a.{b,c}` is `a.b` and `a.c`. `a.*` is `a` and the names that
/// add whole parts to it, as an intrinsic's types do.
pub struct NameTable<T> {
    names: FxHashMap<String, T>,
    stems: FxHashMap<String, T>,
}

impl<T: Copy> NameTable<T> {
    /// Each row is a value and its names, separated by white space.
    pub fn new(rows: &[(T, &str)]) -> Self {
        let (mut names, mut stems) = (FxHashMap::default(), FxHashMap::default());
        for &(value, list) in rows {
            for name in list.split_whitespace().flat_map(expand) {
                let earlier = match name.strip_suffix(".*") {
                    Some(stem) => stems.insert(stem.to_owned(), value),
                    None => names.insert(name.clone(), value),
                };
                assert!(earlier.is_none(), "{name} is listed twice");
            }
        }
        Self { names, stems }
    }

    /// The name's own value, or else that of its longest stem.
    pub fn get(&self, name: &str) -> Option<T> {
        let mut stems = std::iter::successors(Some(name), |name| Some(name.rsplit_once('.')?.0));
        (self
            .names
            .get(name)
            .or_else(|| stems.find_map(|stem| self.stems.get(stem))))
        .copied()
    }
}

/// A set of names, written as in a [`NameTable`].
pub struct NameSet(NameTable<()>);

impl NameSet {
    pub fn new(list: &str) -> Self {
        Self(NameTable::new(&[((), list)]))
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.get(name).is_some()
    }
}

fn expand(pattern: &str) -> Vec<String> {
    let Some((start, rest)) = pattern.split_once('{') else {
        return vec![pattern.into()];
    };
    let (choices, end) = rest.split_once('}').expect("braces are closed");
    let with = |choice| expand(&format!("{start}{choice}{end}"));
    choices.split(',').flat_map(with).collect()
}

#[cfg(test)]
mod tests {
    use super::NameTable;

    #[test]
    fn only_whole_names_and_whole_parts_match() {
        let table = NameTable::new(&[(1, "cf.br x.{a,b}{,f}"), (2, "bar.*"), (3, "bar.cluster.*")]);
        let found = [
            "cf.br",
            "x.bf",
            "x.a",
            "bar",
            "bar.sync.i32",
            "bar.cluster.wait",
        ];
        assert_eq!(
            found.map(|name| table.get(name).unwrap()),
            [1, 1, 1, 2, 2, 3]
        );
        for name in ["math.cbrt", "cf.br.x", "barrier", "x", "x.ab", "a.bar"] {
            assert_eq!(table.get(name), None, "{name}");
        }
    }
}
