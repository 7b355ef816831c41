//! Large schemas. All work draws on an allowance that grows only as the schema does, so a
//! comparison that grew faster would end as unclassified.

use serde_json::{Value, json};

use super::{Breaking, Input, compare};

const BRANCHES: usize = 1100;
const DEFINITIONS: usize = 300;

fn reference(name: impl std::fmt::Display) -> Value {
    json!({"$ref": format!("#/$defs/{name}")})
}

/// The path and the words of the one change, which is breaking.
fn only_change(old: &Value, new: &Value) -> String {
    match &compare(old, new, Input)[..] {
        [(Breaking, path, detail)] => format!("{path}: {detail}"),
        changes => panic!("{} changes: {:?}", changes.len(), changes.first()),
    }
}

#[test]
fn one_branch_among_many_is_found() {
    /// Takes the number of the branch, and the schema of a field.
    type Branch = fn(usize, Value) -> Value;
    let kinds: [(Branch, &str); 4] = [
        (
            |n, v| json!({"properties": {"api": {"const": 1}, "k": {"const": n}, "v": v}}),
            "(k=7).v",
        ),
        (
            |n, v| json!({"properties": {"j": {"const": n / 40}, "k": {"const": n % 40}, "v": v}}),
            "(k=7, j=0).v",
        ),
        (
            |n, v| json!({"properties": {format!("v{n}"): v}, "required": [format!("v{n}")], "additionalProperties": false}),
            ".v7",
        ),
        (
            |n, v| json!({"properties": {"k": {"const": n}, "v": v, "next": {"anyOf": [reference("U"), {"type": "null"}]}}}),
            "(k=7).v",
        ),
    ];
    for (branch, path) in kinds {
        let branches = |seventh: u8| {
            let field = move |n| json!({"maximum": if n == 7 { seventh } else { 9 }});
            (0..BRANCHES).map(move |n| branch(n, field(n)))
        };
        let [old, new] = [branches(9).collect::<Value>(), branches(5).rev().collect()].map(|all| {
            json!({"properties": {"x": reference("U")}, "$defs": {"U": {"type": "object", "oneOf": all}}})
        });
        let expected = format!(".x{path}: maximum was 9, is now 5");
        assert_eq!(only_change(&old, &new), expected);
    }
}

#[test]
fn one_value_among_many_is_found_however_they_are_listed() {
    let spellings = |first: usize| {
        let titled = || (first..BRANCHES).map(|n| json!({"const": n, "title": format!("No. {n}")}));
        let lists = [
            json!({"oneOf": titled().collect::<Value>()}),
            json!({"anyOf": titled().rev().collect::<Value>(), "enum": (0..BRANCHES).collect::<Value>()}),
            json!({"enum": (first..BRANCHES).collect::<Value>()}),
        ];
        lists.map(|list| json!({"properties": {"x": list}}))
    };
    for old in spellings(0) {
        for new in spellings(1) {
            assert_eq!(only_change(&old, &new), ".x: no longer allows 0");
        }
    }
}

#[test]
fn definitions_that_refer_to_each_other_are_classified() {
    type Links = fn(usize) -> Value;
    fn to(n: usize) -> Value {
        reference(n % DEFINITIONS)
    }
    let webs: [Links; 4] = [
        |n| json!({"next": to(n + 1)}),
        |n| json!({"a": to(n + 1), "b": {"items": to(n * 7 + 3)}, "c": {"anyOf": [to(n * 13), {"type": "null"}]}}),
        |n| json!({"k": {"const": n}, "a": {"oneOf": [to(n + 1), to(n + 2), to(n + 50)]}}),
        |n| json!({"a": {"anyOf": [to(n + 2), to(n + 9)]}, "b": to(n + 1), format!("own{n}"): {}}),
    ];
    for links in webs {
        let web = |maximum: u8| {
            let definition = |n: usize| {
                let mut properties = links(n);
                properties["v"] = json!({"maximum": if n == 250 { maximum } else { 9 }});
                (
                    n.to_string(),
                    json!({"type": "object", "properties": properties}),
                )
            };
            json!({"properties": {"x": to(0)}, "$defs": (0..DEFINITIONS).map(definition).collect::<Value>()})
        };
        let change = only_change(&web(9), &web(5));
        assert!(change.ends_with(".v: maximum was 9, is now 5"), "{change}");
    }
}
