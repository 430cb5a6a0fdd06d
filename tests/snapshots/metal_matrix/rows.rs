//! Puts cases with the same outcome on one line.

use super::Case;
use std::collections::HashMap;

/// Every combination of these values has the outcome.
type Row<'a> = ([Vec<&'static str>; 6], &'a str);

pub fn table<'a>(cases: impl Iterator<Item = (Case, &'a str)>, axes: &[Vec<&str>; 6]) -> String {
    let rows = cases.map(|(case, outcome)| (case.map(|value| vec![value]), outcome));
    let rows = [5, 4, 2, 1, 3, 0]
        .into_iter()
        .fold(rows.collect(), merge_along);
    let line = |(values, outcome): Row| {
        let cells = values.iter().zip(axes).map(|(own, all)| match own.len() {
            count if count > 1 && count == all.len() => "*".into(),
            _ => own.join(" "),
        });
        format!(
            "{:<72} => {outcome}\n",
            cells.collect::<Vec<_>>().join(" | ")
        )
    };
    rows.into_iter().map(line).collect()
}

/// Joins the rows that differ only on `axis`.
fn merge_along(rows: Vec<Row>, axis: usize) -> Vec<Row> {
    let (mut merged, mut positions) = (Vec::new(), HashMap::new());
    for mut row in rows {
        let values = std::mem::take(&mut row.0[axis]);
        let position = *positions.entry(row.clone()).or_insert_with(|| {
            merged.push(row);
            merged.len() - 1
        });
        merged[position].0[axis].extend(values);
    }
    merged
}
