//! `./just dev`.

use std::fs::{self, File};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use xtask::free_port;

use crate::checkout::Checkout;
use crate::cloudflare::Cloudflare;

/// A recipe in the background.
struct Background(Child);

impl Background {
    fn start(command: &mut Command, log: File) -> Self {
        Self(
            command
                .stdout(log.try_clone().unwrap())
                .stderr(log)
                .spawn()
                .unwrap(),
        )
    }

    fn terminate(&mut self) -> Option<i32> {
        kill_process(Pid::from_child(&self.0), Signal::TERM).unwrap();
        self.0.wait().unwrap().code()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[track_caller]
fn eventually(holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(300);
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened");
        thread::sleep(Duration::from_millis(100));
    }
}

#[test]
fn dev_republishes_each_save_and_outlives_a_bad_one() {
    let cloudflare = Cloudflare::start();
    let checkout = Checkout::new(&cloudflare);
    checkout.write_section("profile", "First words.\n");
    checkout.write_section("resume", "Soon gone.\n");
    let port = free_port().unwrap();
    let mut dev = checkout.just("dev");
    dev.env("PORT", port.to_string())
        .env("WRITE_TOKEN", "chosen-by-the-owner");
    dev.env("STATE_DIR", checkout.path("state"))
        .env("CONTENT_DIR", checkout.path("content"));
    let mut running = Background::start(&mut dev, File::create(checkout.path("log")).unwrap());
    let logs = |text| {
        eventually(|| {
            fs::read_to_string(checkout.path("log"))
                .unwrap()
                .contains(text)
        })
    };
    let listens = || TcpStream::connect(("127.0.0.1", port)).is_ok();

    logs("Serving http");
    checkout.run("kernel status", 0, &["2 sections"]);
    checkout.check(
        checkout
            .just("kernel promote")
            .env("MCP_WRITE_TOKEN", "chosen-by-the-owner"),
        0,
        &[],
    );
    checkout.check(
        checkout.just("dev").env("PORT", port.to_string()),
        3,
        &["choose another with PORT"],
    );

    checkout.write_section("profile", "\0");
    logs("Still serving");
    checkout.remove_section("resume");
    checkout.write_section("profile", "Second words.\n");
    let saved = checkout.content();
    logs("Removed resume.");
    checkout.run("kernel status", 0, &["1 section"]);

    assert_eq!(running.terminate(), Some(0));
    eventually(|| !listens());
    assert_eq!(checkout.content(), saved);
}
