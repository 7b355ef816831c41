//! Generated schemas, each on a correct server and on one that stores a write before it checks one
//! keyword.

use mutants::contract::library::validator;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Map, Value, json};

use crate::toy::{self, Rows, findings};

const CONTRACT: &str = "[read.list]\n[write.add]\narguments.title = '{marker}'\nseen_in = 'list'";

/// No schema of it has a keyword that the others make needless.
struct Generator {
    rng: StdRng,
    definitions: Map<String, Value>,
}

impl Generator {
    fn root(seed: u64) -> (Value, StdRng) {
        let (rng, definitions) = (StdRng::seed_from_u64(seed), Map::new());
        let mut it = Self { rng, definitions };
        let mut root = json!({"type": "object", "required": ["title"], "properties": {"title": {"type": "string", "minLength": 1, "maxLength": 120}}});
        for name in &["a", "b", "c", "d"][..it.rng.random_range(2..=4)] {
            root["properties"][name] = it.any(0);
        }
        match it.rng.random_range(0..4) {
            0 => root["allOf"] = json!([{"if": {"required": ["a"]}, "then": {"required": ["b"]}}]),
            1 => root["dependentRequired"] = json!({"b": ["a"]}),
            _ => {}
        }
        root["$defs"] = it.definitions.into();
        (root, it.rng)
    }

    fn any(&mut self, depth: usize) -> Value {
        let number = self.rng.random_range(2..9);
        match self
            .rng
            .random_range(if depth < 2 { 0..20 } else { 10..20 })
        {
            0 | 1 => self.object(depth),
            2 => {
                json!({"type": "array", "minItems": 1, "maxItems": number, "items": self.any(depth + 1)})
            }
            3 => {
                json!({"type": "array", "prefixItems": [self.any(depth + 1), self.any(depth + 1)], "items": false})
            }
            4 => {
                json!({"type": "object", "maxProperties": number, "additionalProperties": self.any(depth + 1)})
            }
            5 => {
                json!({"type": "object", "propertyNames": {"pattern": "^[a-z]+$"}, "additionalProperties": self.any(depth + 1)})
            }
            6 => json!({"anyOf": [self.any(depth + 1), {"type": "null"}]}),
            7 => json!({"allOf": [self.object(depth), {"properties": {"z": self.any(depth + 1)}}]}),
            8 => {
                let variants = ["one", "two"].map(|tag| json!({"type": "object", "required": ["kind", tag], "properties": {"kind": {"const": tag}, tag: self.any(depth + 1)}}));
                json!({"oneOf": variants})
            }
            9 => {
                let (schema, name) = (self.any(depth + 1), format!("d{}", self.definitions.len()));
                self.definitions.insert(name.clone(), schema);
                json!({"$ref": format!("#/$defs/{name}")})
            }
            10 => json!({"type": "string", "minLength": number, "maxLength": number * 6}),
            11 => {
                json!({"type": "string", "pattern": (["^[a-z]+$", "^[A-Z]{2}-\\d{3}$", "^#[0-9a-f]{6}$"].choose(&mut self.rng))})
            }
            12 | 13 => {
                json!({"type": "string", "format": (["uri", "email", "date", "date-time", "uuid", "ipv4"].choose(&mut self.rng))})
            }
            14 => json!({"type": "integer", "minimum": -number, "maximum": number * 10}),
            15 => json!({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": number}),
            16 => json!({"type": "integer", "multipleOf": number}),
            17 => json!({"enum": ["red", "green", "blue"]}),
            18 => json!({"type": "array", "uniqueItems": true, "items": {"type": "integer"}}),
            _ => json!({"type": "boolean"}),
        }
    }

    fn object(&mut self, depth: usize) -> Value {
        let mut object = json!({"type": "object", "required": ["x"], "properties": {"x": self.any(depth + 1), "y": self.any(depth + 1)}});
        if depth == 1 {
            object["not"] = json!({"type": "object", "required": ["old"]});
        }
        object
    }
}

/// The pointer to each schema that limits a value, with each keyword that does.
fn keywords(value: &Value, pointer: &str, found: &mut Vec<(String, String)>) {
    const CONTAINERS: [&str; 4] = ["$defs", "properties", "allOf", "then"];
    for (at, item) in value.as_array().into_iter().flatten().enumerate() {
        keywords(item, &format!("{pointer}/{at}"), found);
    }
    let holds_names = pointer.ends_with("/properties") || pointer.ends_with("/$defs");
    for (name, inner) in value.as_object().into_iter().flatten() {
        // A tool's arguments are always an object, and a union's null limits nothing.
        let is_fixed = name == "if" || (name == "type" && (pointer.is_empty() || inner == "null"));
        if !holds_names && !is_fixed && !CONTAINERS.contains(&name.as_str()) {
            found.push((pointer.to_owned(), name.clone()));
        }
        if !["if", "not", "dependentRequired"].contains(&name.as_str()) {
            keywords(inner, &format!("{pointer}/{name}"), found);
        }
    }
}

/// It stores what fits `stored`, and accepts what fits `schema`. It lists only titles.
async fn judge(schema: &Value, stored: &Value, checks_formats: bool) -> conformance::Report {
    let build = |it| {
        if checks_formats {
            validator(it)
        } else {
            jsonschema::validator_for(it).unwrap()
        }
    };
    let (accepts, stores) = (build(schema), build(stored));
    let tools = json!({"add": schema, "list": {"type": "object"}});
    let url = toy::serve(tools, Rows::default(), move |tool, arguments, rows| {
        if tool == "list" {
            return Some(json!({"notes": rows}));
        }
        if stores.is_valid(arguments) {
            rows.push(json!({"title": arguments["title"]}));
        }
        accepts.is_valid(arguments).then(|| json!({}))
    });
    toy::check(&url.await, CONTRACT, |_| {}).await
}

/// The faults that did not block.
async fn missed(seeds: std::ops::Range<u64>) -> Vec<String> {
    let mut missed = Vec::new();
    for seed in seeds {
        let (schema, mut rng) = Generator::root(seed);
        let report = judge(&schema, &schema, seed % 2 == 0).await;
        assert_eq!(
            (report.gate(), findings(&report)),
            (0, vec![]),
            "{schema}\n{}",
            report.to_text()
        );

        let (mut all, mut lax) = (Vec::new(), schema.clone());
        keywords(&schema, "", &mut all);
        let (pointer, keyword) = all.choose(&mut rng).unwrap();
        lax.pointer_mut(pointer)
            .unwrap()
            .as_object_mut()
            .unwrap()
            .remove(keyword);
        let report = judge(&schema, &lax, true).await;
        if (report.gate(), findings(&report)) != (1, vec!["contract/validation/no-trace"]) {
            missed.push(format!(
                "seed {seed}: {pointer}/{keyword} of {schema}\n{}",
                report.notes.concat()
            ));
        }
    }
    missed
}

#[tokio::test]
async fn the_correct_server_passes_and_the_other_is_caught() {
    assert_eq!(missed(0..10).await, [""; 0]);
}

mod evidence {
    #[tokio::test]
    async fn at_least_95_of_100_are_caught() {
        let missed = super::missed(100..200).await;
        println!("{} of 100 were missed\n{}", missed.len(), missed.join("\n"));
        assert!(missed.len() <= 5);
    }
}
