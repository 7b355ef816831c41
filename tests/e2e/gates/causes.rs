//! A server that cannot be tested gets its real cause, over real TLS and real HTTP/2.

use mutants::Layer::{self, Around};
use mutants::{Answer, Call, READ_TOKEN};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use xtask::Running;

use super::{CASE, Job, Ran};

/// Writes a private CA, and a certificate of its for `host`.
fn issue_certificate(job: &Job, host: &str) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority
        .distinguished_name
        .push(DnType::CommonName, "A fake CA");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new([host.to_owned()]).unwrap();
    job.write("ca.pem", authority.pem());
    job.write(
        "cert.pem",
        certificate.signed_by(&key, &authority).unwrap().pem(),
    );
    job.write("key.pem", key.serialize_pem());
}

fn front(job: &Job, mode: &str, upstream: &str) -> Running {
    let mut command = sdk_servers::node("fronts.ts").unwrap();
    command
        .current_dir(job.path(""))
        .envs([("MODE", mode), ("UPSTREAM", upstream)]);
    sdk_servers::serve(&mut command).unwrap()
}

fn check(job: &Job, url: &str, variables: &[(&str, &str)]) -> Ran {
    let mut command = job.check_command(url, &["--case", CASE, "--case=mcp/interop/connect"]);
    Ran::of(command.envs(variables.iter().copied()))
}

fn over_tls(server: &Running) -> String {
    server.url("/mcp").replace("http:", "https:")
}

#[test]
fn a_private_ca_is_named_and_then_trusted() {
    let job = Job::new();
    let upstream = job.serve(&[]);
    issue_certificate(&job, "127.0.0.1");
    let server = front(&job, "https", &upstream.url);
    let url = over_tls(&server);
    check(&job, &url, &[]).expect(3, &["SSL_CERT_FILE"]);
    check(&job, &url, &[("SSL_CERT_FILE", "ca.pem")]).expect(0, &["7 passed"]);
    check(&job, &url, &[("SSL_CERT_FILE", "nowhere.pem")]).expect(3, &["no readable PEM file"]);
    check(&job, &upstream.url.replace("http:", "https:"), &[]).expect(3, &["Try http://"]);

    issue_certificate(&job, "another.invalid");
    let server = front(&job, "https", &upstream.url);
    check(&job, &over_tls(&server), &[("SSL_CERT_FILE", "ca.pem")]).expect(3, &["for this host"]);
}

#[test]
fn plain_http_needs_no_certificates() {
    let job = Job::new();
    job.write("empty.pem", "");
    let none = [("SSL_CERT_FILE", "empty.pem"), ("SSL_CERT_DIR", "nowhere")];
    check(&job, &job.serve(&[]).url, &none).expect(0, &[]);
}

#[test]
fn http_2_alone_and_the_old_transport_are_named() {
    let job = Job::new();
    issue_certificate(&job, "127.0.0.1");
    let trust = [("SSL_CERT_FILE", "ca.pem")];
    let [h2, h2c, sse] = ["h2", "h2c", "sse"].map(|mode| front(&job, mode, ""));
    check(&job, &over_tls(&h2), &trust).expect(3, &["speaks only HTTP/2"]);
    check(&job, &h2c.url("/mcp"), &[]).expect(3, &["speaks only HTTP/2"]);
    check(&job, &sse.url("/sse"), &[]).expect(3, &["old HTTP+SSE transport"]);
}

/// Refuses with a status, before any token is looked at, unless the request passes.
macro_rules! guard {
    ($status:literal unless $passes:expr) => {
        Around(|call, next| {
            let passes: fn(&Call) -> bool = $passes;
            match passes(&call) {
                true => next.run(call),
                false => Box::pin(async {
                    Answer::new($status).with_body("text/plain", "Not from there")
                }),
            }
        })
    };
}

#[test]
fn a_guard_is_not_blamed_on_the_token() {
    let job = Job::new();
    let guards: [(Layer, &str); 5] = [
        (guard!(421 unless |_| false), "refuses the Host header"),
        (
            guard!(403 unless |call| call.header("host").starts_with("localhost")),
            "refuses the Host header",
        ),
        (
            guard!(403 unless |call| !call.header("origin").is_empty()),
            "no Origin header",
        ),
        (
            guard!(403 unless |call| call.header("user-agent").starts_with("Mozilla")),
            "User-Agent",
        ),
        (guard!(403 unless |_| false), "Host or Origin"),
    ];
    for (guard, cause) in guards {
        check(&job, &job.serve(&[guard]).url, &[]).expect(3, &[cause, "Not from there"]);
    }
}

#[test]
fn a_token_works_with_its_scheme_or_as_a_header_and_stays_out_of_the_no_token_cases() {
    let job = Job::new();
    let (server, bearer) = (job.serve(&[]), format!("Bearer {READ_TOKEN}"));
    check(&job, &server.url, &[("MCP_TOKEN", &bearer)]).expect(0, &[r#"starts with "Bearer ""#]);
    for token in [READ_TOKEN, ""] {
        let flags = [
            "--header-env=Authorization=KEY",
            "--case=*/auth/no-token",
            "--revision=2025-11-25",
        ];
        let mut command = job.check_command(&server.url, &flags);
        Ran::of(command.env("KEY", &bearer).env("MCP_TOKEN", token)).expect(0, &["\n2 passed\n"]);
    }
}
