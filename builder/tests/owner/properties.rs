use std::collections::BTreeMap;
use std::fs;

use context_kernel::{Artifacts, Content, Section, Step, plan};
use jiff::Timestamp;
use kernel_worker::keys;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::files_as_saved::utf16;
use crate::workdir::Workdir;

type Map = BTreeMap<String, String>;

/// Names from few letters, so that one is often the start of another.
fn tree() -> impl Strategy<Value = Map> {
    btree_map("[ab][ab.: é-]{0,3}", r"([#a-z]\PC{0,12}\n{0,2}){0,4}", 1..6)
}

fn artifacts(sections: Vec<Section>) -> Artifacts {
    Artifacts::new(sections, Timestamp::UNIX_EPOCH, "unknown")
}

fn in_memory(tree: Map) -> Artifacts {
    artifacts(
        tree.into_iter()
            .map(|(name, text)| Section { name, text })
            .collect(),
    )
}

fn on_disk(tree: &Map, extension: &str, save: impl Fn(&str) -> Vec<u8>) -> Artifacts {
    let workdir = Workdir::new();
    for (name, text) in tree {
        workdir.write(&format!("content/{name}.{extension}"), save(text));
    }
    artifacts(Content::read(&workdir.path("content")).unwrap().sections)
}

fn values(artifacts: &Artifacts) -> Map {
    artifacts
        .pairs()
        .into_iter()
        .map(|it| (it.key, it.value))
        .collect()
}

/// The plan as single writes; None deletes.
fn writes(artifacts: &Artifacts, kv: &Map) -> Vec<(String, Option<String>)> {
    let steps = plan(artifacts, &kv.keys().cloned().collect::<Vec<_>>());
    let each = |step| -> Vec<_> {
        match step {
            Step::Put(pairs) => pairs
                .into_iter()
                .map(|it| (it.key, Some(it.value)))
                .collect(),
            Step::Delete(keys) => keys.into_iter().map(|key| (key, None)).collect(),
        }
    };
    steps.into_iter().flat_map(each).collect()
}

fn apply(kv: &mut Map, writes: &[(String, Option<String>)]) {
    for (key, value) in writes {
        match value {
            Some(value) => kv.insert(key.clone(), value.clone()),
            None => kv.remove(key),
        };
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn clean_text_is_kept_and_joined_in_file_name_order(tree in tree()) {
        let built = on_disk(&tree, "md", |text| text.into());
        let kv = values(&built);
        prop_assert_eq!(kv.len(), tree.len() + 2);
        for (name, text) in &tree {
            prop_assert_eq!(&kv[&keys::section_key(name)], text);
        }
        let by_file: BTreeMap<_, _> = tree.iter().map(|(name, text)| (format!("{name}.md"), &**text)).collect();
        let full = by_file.into_values().collect::<Vec<_>>().join("\n\n");
        prop_assert_eq!(&built.meta().content_hash, &keys::hash(&full));
        prop_assert_eq!(&kv[keys::FULL_CONTEXT], &full);
    }

    #[test]
    fn the_way_a_file_is_saved_changes_nothing(tree in tree()) {
        let windows = |text: &str| utf16(&format!("\u{FEFF}{}", text.replace('\n', "\r\n")), u16::to_le_bytes);
        prop_assert_eq!(on_disk(&tree, "MARKDOWN", windows), in_memory(tree));
    }

    #[test]
    fn artifacts_read_back_as_written(tree in tree()) {
        let (workdir, built) = (Workdir::new(), in_memory(tree));
        built.write(&workdir.path("out")).unwrap();
        prop_assert_eq!(Artifacts::read(&workdir.path("out")).unwrap(), built);
    }

    #[test]
    fn any_bytes_give_clean_text_or_an_error_with_the_line(
        mark in prop::sample::select(vec![&b""[..], b"\xEF\xBB\xBF", b"\xFF\xFE", b"\xFE\xFF"]),
        bytes in vec(prop_oneof![8 => 0..0x80u8, 4 => Just(b'\r'), 1 => any::<u8>()], 0..24),
    ) {
        let workdir = Workdir::with(&[]);
        fs::write(workdir.path("content/a.md"), [mark, &bytes].concat()).unwrap();
        match Content::read(&workdir.path("content")) {
            Ok(content) => prop_assert!(!content.sections[0].text.contains(['\r', '\0'])),
            Err(error) => prop_assert!(error.to_string().contains("a.md, line ")),
        }
    }

    #[test]
    fn a_push_cut_anywhere_hides_the_new_meta_and_converges_when_run_again(
        old in tree(),
        new in tree(),
        foreign in btree_map("journal:(index|[0-9A-Z]{26})|section:a:json|other", "[a-z]{3}", 0..4),
        cut: prop::sample::Index,
    ) {
        let (old, new) = (in_memory(old), in_memory(new));
        let [mut kv, mut wanted] = [&old, &new].map(values);
        kv.extend(foreign.clone());
        wanted.extend(foreign);

        let first = writes(&new, &kv);
        apply(&mut kv, &first[..cut.index(first.len())]);
        prop_assert_eq!(&kv[keys::META], &values(&old)[keys::META]);
        let second = writes(&new, &kv);
        apply(&mut kv, &second);
        prop_assert_eq!(kv, wanted);
    }
}
