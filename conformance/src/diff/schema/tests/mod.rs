mod generated;
mod large;
mod statements;

use serde_json::{Value, json};

use super::Flow::{self, Input, Output};
use super::compare;
use crate::diff::changes::Impact::{self, Breaking, Compatible, Unclassified};

/// A row is `OLD | NEW`: two schemas of one argument, in which `'` stands for `"`.
fn rows(table: &str) -> impl Iterator<Item = (&str, Value, Value)> {
    table.lines().filter(|line| !line.is_empty()).map(|line| {
        let (old, new) = line.split_once(" | ").unwrap();
        let [old, new] = [old, new].map(|text| {
            let mut schema: Value = serde_json::from_str(&text.replace('\'', "\"")).expect(line);
            let definitions = schema.as_object_mut().and_then(|it| it.remove("$defs"));
            json!({"type": "object", "properties": {"x": schema}, "$defs": definitions})
        });
        (line, old, new)
    })
}

fn worst(old: &Value, new: &Value, flow: Flow) -> Option<Impact> {
    compare(old, new, flow)
        .into_iter()
        .map(|(impact, ..)| impact)
        .min()
}

/// Checks the worst impact as input and as output, forwards and then backwards, and pins the words.
fn check(name: &str, table: &str, expected: [Impact; 4]) {
    let mut words = String::new();
    for (line, old, new) in rows(table) {
        let runs = [
            (&old, &new, Input),
            (&old, &new, Output),
            (&new, &old, Input),
            (&new, &old, Output),
        ];
        assert_eq!(
            runs.map(|(old, new, flow)| worst(old, new, flow)),
            expected.map(Some),
            "{line}\n{:#?}",
            runs.map(|(old, new, flow)| compare(old, new, flow))
        );
        for (_, path, detail) in compare(&old, &new, Input) {
            words += &format!("{path}: {detail}\n");
        }
    }
    insta::assert_snapshot!(name, words);
}

#[test]
fn equivalent_spellings_are_no_change() {
    for (line, old, new) in rows(include_str!("equivalent.txt")) {
        for flow in [Input, Output] {
            assert_eq!(compare(&old, &new, flow), [], "{line}");
            assert_eq!(compare(&new, &old, flow), [], "{line}");
        }
    }
    assert_eq!(
        compare(
            &json!({}),
            &json!({"type": "object", "properties": {}}),
            Input
        ),
        []
    );
}

#[test]
fn narrowing_breaks_input_and_widening_breaks_output() {
    check(
        "narrower",
        include_str!("narrower.txt"),
        [Breaking, Compatible, Compatible, Breaking],
    );
}

#[test]
fn a_change_that_is_neither_breaks_both() {
    check("different", include_str!("different.txt"), [Breaking; 4]);
}

#[test]
fn what_cannot_be_reasoned_about_is_never_compatible() {
    check("unknown", include_str!("unknown.txt"), [Unclassified; 4]);
    let added_limits = "
{} | {'not':{'const':1}}
{'type':'object'} | {'type':'object','dependentRequired':{'a':['b']}}
{'type':'array'} | {'type':'array','contains':{'const':1}}
{} | {'$ref':'https://example.invalid/a.json'}
{'anyOf':[{'type':'integer'},{'type':'number','minimum':0}]} | {'oneOf':[{'type':'integer'},{'type':'number','minimum':0}]}";
    check(
        "unknown_limit",
        added_limits,
        [Unclassified, Compatible, Compatible, Unclassified],
    );
}

#[test]
fn a_property_may_come_but_not_go() {
    let to_an_open_object = "
{'type':'object'} | {'type':'object','properties':{'a':{'type':'string'}}}";
    check(
        "added_to_open",
        to_an_open_object,
        [Compatible, Compatible, Breaking, Breaking],
    );
    let to_a_closed_object = "
{'additionalProperties':false} | {'properties':{'a b':{'type':'string'}},'additionalProperties':false}";
    check(
        "added_to_closed",
        to_a_closed_object,
        [Compatible, Breaking, Breaking, Breaking],
    );
    let required = "
{'type':'object'} | {'type':'object','properties':{'a':{'type':'string'}},'required':['a']}";
    check(
        "added_and_required",
        required,
        [Breaking, Compatible, Breaking, Breaking],
    );
}

#[test]
fn words_for_people_are_compatible() {
    let table = "
{'description':'a'} | {'description':'b'}
{'type':'integer'} | {'type':'integer','default':5}";
    check("notes", table, [Compatible; 4]);
}

/// Each row, and what is said of it as an input.
fn said(table: &str) -> String {
    let lines = rows(table).map(|(line, old, new)| {
        let changes = compare(&old, &new, Input).into_iter();
        let words =
            changes.map(|(impact, path, detail)| format!("  {impact:?} {path}: {detail}\n"));
        format!("{line}\n{}", words.collect::<String>())
    });
    lines.collect()
}

#[test]
fn a_change_in_one_branch_is_not_said_of_all() {
    insta::assert_snapshot!("unions", said(include_str!("unions.txt")));
}

#[test]
fn a_schema_or_list_that_becomes_something_else_breaks_both() {
    let table = include_str!("misfits.txt");
    for (line, old, new) in rows(table) {
        for flow in [Input, Output] {
            let impacts: Vec<_> = compare(&old, &new, flow).iter().map(|it| it.0).collect();
            assert_eq!(impacts, [Breaking], "{line}");
        }
    }
    insta::assert_snapshot!("misfits", said(table));
}

#[test]
fn schemas_built_to_explode_end_and_do_not_pass() {
    let chain = |length: usize, link: fn(Value) -> Value, last: &str| {
        let next = |index: usize| json!({"$ref": format!("#/$defs/{}", index + 1)});
        let mut definitions: Value = (0..length)
            .map(|index| (index.to_string(), link(next(index))))
            .collect();
        definitions[length.to_string()] = json!({"type": last});
        json!({"properties": {"x": {"$ref": "#/$defs/0"}}, "$defs": definitions})
    };
    type Link = fn(Value) -> Value;
    let links: [(usize, Link, Impact); 6] = [
        (
            60,
            |next| json!({"properties": {"a": next, "b": next}}),
            Breaking,
        ),
        (3000, |next| json!({"items": next}), Breaking),
        (3000, |next| next, Unclassified),
        (30, |next| json!({"allOf": [next, next]}), Unclassified),
        (30, |next| json!({"anyOf": [next, next]}), Unclassified),
        (
            40,
            |next| json!({"anyOf": [{"items": next, "type": "array"}, {"items": next, "type": "array", "minItems": 1}]}),
            Unclassified,
        ),
    ];
    for (length, link, expected) in links {
        let (old, new) = (chain(length, link, "string"), chain(length, link, "null"));
        assert_eq!(
            worst(&old, &new, Input),
            Some(expected),
            "{}",
            link(json!("next"))
        );
    }
    let circle = |extra: u8| json!({"properties": {"x": {"$ref": "#/properties/x"}, "y": {"maximum": extra}}});
    assert_eq!(worst(&circle(1), &circle(2), Input), Some(Compatible));
}
