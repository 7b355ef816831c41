//! `journal:index`, read without trusting it: it may be stale, unsorted or not JSON at all.

use ulid::{ULID_LEN, Ulid};

use super::parse_id;

/// The ids in `index`, last first. It is lazy, so the newest few cost the same in any journal.
pub(super) fn ids_from_end(index: &str) -> impl Iterator<Item = Ulid> {
    index.rsplit('"').filter_map(parse_id)
}

/// About how many ids it holds, without reading them.
pub(super) fn rough_count(index: &str) -> usize {
    index.len() / (ULID_LEN + 3)
}

/// A well-formed index of `id` and whatever ids `index` holds.
pub(super) fn with_id(index: &str, id: Ulid) -> String {
    let mut ids: Vec<Ulid> = ids_from_end(index).collect();
    // Finding its place first keeps the usual case in order, which sorts in one pass.
    ids.insert(ids.iter().take_while(|newer| **newer > id).count(), id);
    ids.sort_unstable();
    ids.dedup();

    let mut json = String::with_capacity(ids.len() * (ULID_LEN + 3) + 1);
    for id in ids {
        json.push_str(if json.is_empty() { "[\"" } else { ",\"" });
        json.push_str(id.array_to_str(&mut [0; ULID_LEN]));
        json.push('"');
    }
    json + "]"
}
