use super::*;

fn parse(text: &str) -> Result<Contract, String> {
    let file = UserFile::decode("c.toml", text.as_bytes()).unwrap();
    Contract::parse(Path::new("c.toml"), &file).map_err(|error| error.to_string())
}

#[test]
fn a_windows_file_with_a_bare_date_is_read() {
    let contract = parse("\u{feff}[read.list]\r\narguments = { since = 2026-01-05 }\r\n").unwrap();
    assert_eq!(contract.reads["list"].arguments["since"], "2026-01-05");
}

#[test]
fn an_id_that_the_caller_chooses_can_be_written_in_several_ways() {
    for (create, id, get, key) in [
        ("{id}", "", "{id}", Some("id")),
        ("{slug}", "id = '{slug}'", "{id}", Some("slug")),
        ("{slug}", "id = 'notes.0.name'", "{id}", Some("slug")),
        ("{slug}", "", "{slug}", Some("slug")),
        ("{slug}", "id = 'note.id'", "{id}", None),
    ] {
        let text = format!(
            "[entity.a.create]\ntool = 'c'\narguments.name = '{create}'\n{id}\n[entity.a.get]\ntool = 'g'\narguments.name = '{get}'"
        );
        assert_eq!(
            parse(&text).unwrap().entities["a"].key().as_deref(),
            key,
            "{text}"
        );
    }
}

#[test]
fn each_mistake_gets_its_line_and_a_cure() {
    let write = "[read.list]\n[write.add]\n";
    let entity = |rest: &str| {
        format!("[entity.note]\ncreate = {{ tool = 'add', arguments.text = '{{text}}' }}\n{rest}")
    };
    for (text, expected) in [
        ("\n".to_owned(), "the file is empty"),
        (
            "[read.get]\nlookpu = 'id'".to_owned(),
            "line 2: unknown key `lookpu`. The nearest is `lookup`",
        ),
        (
            "[raed.get]".into(),
            "line 1: unknown key `raed`. The nearest is `read`",
        ),
        (
            "[read.get]\ntokens = ['wirte']".into(),
            "line 2: unknown value `wirte`. The nearest is `write`",
        ),
        (
            "[read.get]\nhash = { field = 'h' }".into(),
            "line 2: say what is hashed",
        ),
        (
            "version = 2".into(),
            "line 1: this mcp-conform reads contracts of version 1",
        ),
        (
            format!("{write}arguments.a = '{{marker}}'\nseen_in = 'lsit'"),
            "line 4: there is no [read.lsit] table. The nearest is `list`",
        ),
        (
            format!("{write}arguments.a = 'b'\nseen_in = 'list'"),
            "line 2: put {marker} in a text argument",
        ),
        (
            "[read.add]\n[write.add]\narguments.a = '{marker}'\nseen_in = 'add'".into(),
            "line 2: `add` is under [read] too",
        ),
        (
            "[read.a]\n[[read.get]]".into(),
            "line 2: write [read.TOOL], with one pair of brackets, not [[read.get]]",
        ),
        (
            "[[entity]]".into(),
            "line 1: write [entity.NAME], with one pair",
        ),
        (
            "[call]\ntool = 'a'".into(),
            "line 1: write [[call]], with two pairs",
        ),
        (
            "[[call]]\ntool = 'a'\nwithin = 'soon'".into(),
            "line 3: `within` takes a time",
        ),
        (
            "[read.a]\ntokens = ['other']".into(),
            "line 2: unknown value `other`",
        ),
        (entity(""), "line 2: give the entity a `get` or a `list`"),
        (
            entity("get = 'open'"),
            "line 3: invalid type: string \"open\", expected a table, as in",
        ),
        (
            entity("get = { tool = 'g', arguments.id = '{di}' }"),
            "line 3: there is no {di} in `create`. The nearest is {id}",
        ),
        (
            entity("list = { tool = 'l', fields.txet = 't' }"),
            "line 3: there is no {txet} in `create` or `update`. The nearest is {text}",
        ),
        (
            entity("list.tool = 'l'\ndelete = { tool = 'd', arguments.all = true }"),
            "line 4: put {id} in the arguments",
        ),
        (
            entity("list.tool = 'l'\nupdate = { tool = 'u', arguments.text = '{text}' }"),
            "line 4: put {id} in the arguments",
        ),
        (
            entity("list.tool = 'l'\n[read.add]"),
            "line 1: `add` is under [read] too",
        ),
        (
            entity("list.tool = 'l'\n[[call]]\ntool = 'add'"),
            "line 4: the contract says that `add` writes",
        ),
    ] {
        let error = parse(&text).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}
