//! Keys, tokens and passwords. Each is put together here, so that no scanner finds one.

use context_kernel::{Content, Scope};

use crate::workdir::Workdir;

fn refusal(text: &str) -> Option<String> {
    let workdir = Workdir::with(&[("a.md", text.as_bytes())]);
    Some(Content::read(&workdir.path("content")).err()?.to_string())
}

#[test]
fn a_secret_is_refused_by_its_line_and_never_repeated() {
    let fake = "Fake0".repeat(8);
    let prefixes = [
        "sk-ant-api03-",
        "_sk-",
        "ghp_",
        "xoxb-",
        "sk_live_",
        "Bearer ",
        "Authorization: Basic ",
        "API_KEY=",
        "token: \"",
        "STRIPE_KEY=",
        "SECRET_KEY_BASE = ",
        "My API key: ",
        "AWS_SECRET_ACCESS_KEY=/",
        "SEE_TOKEN=https://a.example/?access_token=",
    ];
    let mut lines = prefixes.map(|prefix| format!("{prefix}{fake}")).to_vec();
    lines.extend([Scope::Write.new_token(), format!("AKIA{}", "F".repeat(16))]);
    let header = format!("-----BEGIN OPENSSH {} KEY-----", "PRIVATE");
    lines.extend([format!("\"key\": \"{header}\\n{fake}"), header]);
    let forms = [
        "postgres://app:@@db.example/app",
        "`redis://:@@10.0.0.1`",
        "DB_PASSWORD=@",
        "DB_PASSWORD_PROD=@",
        "DB_PASSWORD=a.b(@",
        "password = @",
        "POSTGRES_PASSWORD: @",
        "JWT_SECRET=@",
        "export PGPASSWORD='@' && psql",
        "- `SMTP_PASS=@`",
        "password = \"@\"",
        "{\"clientSecret\": \"@\"}",
        "mysql --password=@ app",
        "Server=db;Password=@;",
    ];
    for value in ["fakefake", "Fake0!é"] {
        lines.extend(forms.map(|form| form.replacen('@', value, 1)));
    }
    lines.extend(
        [
            "POSTGRES_PASSWORD: fake12",
            "**Wi-Fi password:** Fake0&3 (guest)",
        ]
        .map(String::from),
    );

    let missed = Vec::from_iter(lines.iter().filter(|line| {
        let said = refusal(&format!("# Keys <!--\r\n-->\r\n{line}\r\n")).unwrap_or_default();
        assert!(!said.to_lowercase().contains("fake"), "{said}");
        !said.contains("a.md, line 3: this looks like")
    }));
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn prose_and_code_about_keys_build() {
    let commit = format!("Commit {0}, key: {0}.", "ab12".repeat(10));
    let lines = [
        &commit,
        "I use sk-learn, a task-oriented-and-rather-long-hyphenated-phrase and Bearer $TOKEN.",
        "My token: in the password manager. Password: ask Bob. API key: stored in 1Password.",
        "Password: 1Password",
        "Password: 12-character minimum",
        "Signing key: ed25519",
        "API key: 1Password/Work",
        "fetch(max_token=100000, page_token=cursor)",
        "password = user_input",
        "API_KEY=process.env.API_KEY",
        "Token: OAuth2",
        "GITHUB_TOKEN: required",
        "Secret: well-kept",
        "Keys start with sk-ant- or ghp_, as in sk-ant-api03-xxxxxxxxxxxxxxxxxxxxxxxx.",
        "A file that starts with `-----BEGIN RSA PRIVATE KEY-----` is a key.",
        "Authorization: Bearer YOUR_PERSONAL_ACCESS_TOKEN_GOES_HERE",
        "API_KEY=your-api-key",
        "API_KEY=<key>",
        "API_KEY=sk-...",
        "API_KEY=",
        "API_KEY=\"\"",
        "Set `API_KEY=` and `PASSWORD=` first.",
        "Secrets are NAME=value or API_KEY=value lines.",
        "PASSWORD=changeme",
        "PASSWORD=********",
        "PASSWORD=[REDACTED]",
        "PASSWORD=%DB_PASS%",
        "TOKEN=$GITHUB_TOKEN",
        "TOKEN=\"$(gh auth token)\"",
        "token: ${{ secrets.TOKEN }}",
        "API_KEY=op://vault/item/field",
        "PRIVATE_KEY=~/.ssh/id_ed25519",
        "PWD=/home/alex",
        "GOOGLE_APPLICATION_CREDENTIALS=/etc/app/key.json",
        "MAX_TOKENS=4096",
        "PASSWORD_MIN_LENGTH=12",
        "TOKEN_URL=https://a.example/oauth2/token",
        "BYPASS=always",
        "SORT_KEY=created_at",
        "CACHE_KEY=release-2026-01-05",
        "USE_TOKEN=false",
        "Client(api_key=os.environ[\"KEY\"], token=get_token(), password=db_password)",
        "apiKey: process.env.OPENAI_API_KEY,",
        "api_key=OPENAI_API_KEY",
        "if token == other:",
        "fetch(url, { credentials: \"include\" })",
        "token = next_token",
        "password: string;",
        "postgres://user:password@host/db",
        "postgres://app:${DB_PASSWORD}@db/app",
        "postgres://postgres:postgres@localhost",
        "ssh://git@host:22/a",
        "http://localhost:3000/@me",
        "https://a.example:8443?to=me@a.example",
    ];
    let refused = Vec::from_iter(lines.into_iter().filter(|line| refusal(line).is_some()));
    assert!(refused.is_empty(), "{refused:#?}");
}

#[test]
fn a_secret_stops_the_build_until_its_line_is_allowed_or_hidden() {
    let workdir = Workdir::with(&[
        ("a.md", b"DB_PASSWORD=fake-one\n"),
        ("b.md", b"\nPASSWORD=fake-two"),
    ]);
    let places = ["a.md, line 1", "b.md, line 2", "<!-- allow-secret -->"];
    workdir
        .run(&["build"])
        .exits(1)
        .says(&places)
        .never_says("fake");
    assert!(!workdir.path("artifacts").exists());

    let allowed =
        "DB_PASSWORD=fake-one <!-- allow-secret -->\n```\nPASSWORD=fake # allow-secret\n```\n";
    workdir.write("content/a.md", format!("{allowed}PASSWORD=fake-three\n"));
    workdir.write("content/b.md", "%% PASSWORD=fake-two %%");
    workdir.write(
        "content/c.md",
        "---\nprivate: true\n---\nPASSWORD=fake-four",
    );
    let ran = workdir.run(&["build"]).exits(1).says(&["a.md, line 5"]);
    assert_eq!(ran.stderr.matches("this looks like").count(), 1);

    workdir.write("content/a.md", allowed);
    workdir.run(&["build"]).exits(0);
    let built = workdir.read("artifacts/kv-bulk.json");
    assert!(built.contains(r"DB_PASSWORD=fake-one\n"));
    assert!(!built.contains("fake-two") && !built.contains("fake-four"));
}
