//! Makes a few rows that have the same sum in each single dimension as many rows have.
//!
//! Which values stand together in such a row is arbitrary, so it can answer only a question without filters
//! on the visit. For those, a popular link's thousands of rows an hour shrink to about as many as it has
//! distinct values.

use std::collections::BTreeMap;

use super::{Dimension, Kind, Row, Values};

/// Splits each of the `slots` into rows and gives those values, so that each dimension has the given sums.
/// Clicks that are left over in a dimension keep the slot's own value.
pub(super) fn pair_up<V: Copy>(
    slots: impl Iterator<Item = Row<V>>,
    mut sums: Values<Vec<(V, u64)>>,
) -> Vec<Row<V>> {
    for sums in &mut sums {
        sums.retain(|&(_, left)| left > 0);
    }
    let mut rows = Vec::new();
    for mut slot in slots {
        while slot.count > 0 {
            let next_counts = sums.iter().filter_map(|sums| sums.last()).map(|&(_, left)| left);
            let mut row = Row { count: next_counts.fold(slot.count, u64::min), ..slot };
            for (value, sums) in row.values.iter_mut().zip(&mut sums) {
                if let Some((next, left)) = sums.last_mut() {
                    (*value, *left) = (*next, *left - row.count);
                    sums.pop_if(|(_, left)| *left == 0);
                }
            }
            (slot.count, slot.visitors) = (slot.count - row.count, 0);
            rows.push(row);
        }
    }
    rows
}

/// Summarises the rows of one link in one hour.
pub(super) fn summarise(rows: &[Row<u32>]) -> Vec<Row<u32>> {
    let (mut slots, mut sums) = (BTreeMap::new(), Values::<BTreeMap<u32, u64>>::default());
    for row in rows {
        let mut values = Values::default();
        values[Dimension::Domain as usize] = row.values[Dimension::Domain as usize];
        let empty = Row { values, count: 0, visitors: 0, ..*row };
        let slot = slots.entry((row.kind, row.quarter, row.old_quarters)).or_insert(empty);
        (slot.count, slot.visitors) = (slot.count + row.count, slot.visitors + row.visitors);
        // Breakdowns count only people.
        for (sums, &value) in sums.iter_mut().zip(&row.values).filter(|_| row.kind == Kind::Person)
        {
            *sums.entry(value).or_default() += row.count;
        }
    }
    let (people, mut others): (Vec<_>, Vec<_>) =
        slots.into_values().partition(|slot| slot.kind == Kind::Person);
    others.extend(pair_up(people.into_iter(), sums.map(Vec::from_iter)));
    others
}
