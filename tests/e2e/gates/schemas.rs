//! The JSON Schemas are current, and agree with real files.

use std::{env, fs};

use serde_json::Value;

use super::examples::blocks;
use super::{BREAKS_THE_CASE, Job};

fn validator(job: &Job, file: &str) -> jsonschema::Validator {
    let schema = job.conform(&["schema", file]).expect(0, &[]).stdout;
    let path = xtask::root().join(format!("conformance/schemas/{file}.json"));
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &schema).unwrap();
    }
    let is_current = fs::read_to_string(&path).is_ok_and(|stored| stored == schema);
    assert!(
        is_current,
        "{path:?} is stale. Run: UPDATE_DOCS=1 cargo test --workspace --test e2e schemas"
    );
    jsonschema::validator_for(&serde_json::from_str(&schema).unwrap()).unwrap()
}

fn parse(text: &str) -> Value {
    toml::from_str(text).unwrap()
}

#[test]
fn the_config_schema_takes_the_documented_file_and_no_mistake() {
    let schema = validator(&Job::new(), "config");
    schema
        .validate(&parse(&blocks("config-file.md", "toml")[0]))
        .unwrap();
    for wrong in [
        "basline = 'a'",
        "strict = 'yes'",
        "client = ['claude']",
        "[profile.a]\ntoken = 'a'",
    ] {
        assert!(!schema.is_valid(&parse(wrong)), "{wrong}");
    }
}

#[test]
fn the_contract_schema_takes_every_fixture_and_no_mistake() {
    let schema = validator(&Job::new(), "contract");
    for file in xtask::root().join("fixtures/contracts").read_dir().unwrap() {
        schema
            .validate(&parse(&fs::read_to_string(file.unwrap().path()).unwrap()))
            .unwrap();
    }
    for wrong in [
        "[read.a]\nlokup = 'a'",
        "[write.a]\nseen_in = 'b'",
        "[read.a]\ntokens = ['other']",
        "[entity.a]",
    ] {
        assert!(!schema.is_valid(&parse(wrong)), "{wrong}");
    }
}

#[test]
fn the_report_schema_takes_a_real_report() {
    let job = Job::new();
    let (schema, url) = (validator(&job, "report"), job.serve(&[BREAKS_THE_CASE]).url);
    let mut report: Value = serde_json::from_str(
        &job.check(&url, &["--format=json", "--revision=2025-11-25"])
            .stdout,
    )
    .unwrap();
    schema.validate(&report).unwrap();
    report["cases"][0]["outcome"] = "fine".into();
    assert!(!schema.is_valid(&report));
}
