//! Today's council, as Wasm under `wrangler dev`, over a release's database once it is migrated.

use xtask::council::{CONFIG, build_page};
use xtask::{Running, WranglerDev, build_worker, output_of, wrangler};

use crate::release::{LATEST, Release, assert_nothing_lost_since};
use crate::replay::{self, Exchange, client, send};

#[test]
fn stored_councils_open_whole_after_todays_migrations() {
    assert_nothing_lost_since(LATEST, lost);
}

fn lost(release: &Release) -> Vec<String> {
    let server = start(release);
    let recorded: Vec<Exchange> = release.json("council/exchanges.json");
    let pages = recorded.iter().flat_map(|it| lost_from_page(it, &server));
    [
        replay::exchanges(release, "council/exchanges.json", &server),
        replay::commands(release, "council/commands.json", &server.url("")),
        pages.collect(),
    ]
    .concat()
}

fn start(release: &Release) -> Running {
    build_worker("council").unwrap();
    build_page().unwrap();
    let state = release.path("state");
    // The dump includes wrangler's table of applied migrations, so only the later ones run.
    let load = format!("--file={}", release.path("council/DB.sql").display());
    for words in [["execute", "DB", &load], ["migrations", "apply", "DB"]] {
        let mut d1 = wrangler().unwrap();
        d1.arg("d1").args(words);
        d1.args(["--local", "--config", CONFIG, "--persist-to"]);
        output_of(d1.arg(&state)).unwrap();
    }
    WranglerDev::new(CONFIG, &state).unwrap().start().unwrap()
}

/// The share page must show the stored texts that are not Markdown, which it may render anew.
fn lost_from_page(stored: &Exchange, server: &Running) -> Vec<String> {
    let Some(path) = stored.path.strip_suffix(".json") else {
        return Vec::new();
    };
    let page = match send(client().get(server.url(path))) {
        Ok(page) => unescape(&page),
        Err(refusal) => return vec![format!("{path}: {refusal}")],
    };
    let council = &stored.answer["council"];
    let mut texts = vec![&council["question"], &council["verdict"]["agreements"][0]];
    for turn in stored.answer["turns"].as_array().unwrap() {
        let take = &turn["take"];
        texts.extend([&turn["wizardName"], &turn["reason"]]);
        texts.extend([&take["oneLineSummary"], &take["citations"][0]["url"]]);
    }
    let texts = texts.iter().filter_map(|text| text.as_str());
    let missing = texts.filter(|text| !page.contains(text));
    missing.map(|it| format!("{path} lacks {it:?}")).collect()
}

fn unescape(html: &str) -> String {
    let entities = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&amp;", "&"),
    ];
    let replace = |text: String, (entity, plain): (&str, &str)| text.replace(entity, plain);
    entities.into_iter().fold(html.to_owned(), replace)
}

mod evidence {
    use crate::release::{EARLIER, assert_nothing_lost_since};

    #[test]
    fn what_earlier_releases_stored_opens_whole() {
        for commit in EARLIER {
            assert_nothing_lost_since(commit, super::lost);
        }
    }
}
