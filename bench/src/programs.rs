//! Builds what is measured, and times whole commands.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tempfile::{NamedTempFile, TempDir};
use xtask::{binary, build_worker, output_of, root, setup, tool, wrangler};

const PEER: &str = "bench/workers/peer.ts";
const SDK_1: &str = "@modelcontextprotocol/server:./bench/workers/sdk-1.ts";

pub struct Programs {
    debug: bool,
    scratch: TempDir,
}

#[derive(Clone, Copy)]
pub enum Worker {
    Kernel,
    /// The kernel, behind an entry that counts KV operations.
    MeteredKernel,
    /// The kernel, behind an entry that answers for KV from memory.
    KernelWithoutKv,
    Floor,
    FloorWithoutKv,
    PeerOnSdk1,
    PeerOnSdk2,
    TunedPeer,
}

/// What `wrangler deploy` would upload.
pub struct Bundle {
    pub folder: PathBuf,
    pub gzipped_kib: f64,
}

impl Programs {
    pub fn new(debug: bool) -> Result<Self> {
        setup("bench")?;
        let scratch = TempDir::with_prefix("bench-")?;
        Ok(Self { debug, scratch })
    }

    /// A new, empty folder that lasts until the benchmarks end.
    pub fn folder(&self) -> Result<PathBuf> {
        Ok(TempDir::new_in(&self.scratch)?.keep())
    }

    pub fn binary(&self, name: &str) -> Result<PathBuf> {
        if self.debug {
            return binary(name);
        }
        // The same packages as `./just build`, so that the two share their work.
        let mut cargo = Command::new("cargo");
        cargo.args(["build", "--release", "--bin", name]);
        cargo.args([
            "-p",
            "mcp-conform",
            "-p",
            "context-kernel",
            "-p",
            "council-conform",
        ]);
        output_of(cargo.current_dir(root()).stderr(Stdio::inherit()))?;
        let target = env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into());
        Ok(root().join(target).join("release").join(name))
    }

    pub fn bundle(&self, worker: Worker) -> Result<Bundle> {
        build_worker("worker")?;
        let folder = self.folder()?;
        let mut deploy = wrangler()?;
        deploy.args([
            "deploy",
            "--dry-run",
            "--env=",
            "--env-file=/dev/null",
            "--outdir",
        ]);
        deploy.arg(&folder).args(match worker {
            Worker::Kernel => &[][..],
            Worker::MeteredKernel => &["bench/workers/meter.js"],
            Worker::KernelWithoutKv => &["bench/workers/without-kv.js"],
            Worker::Floor => &["bench/workers/floor.js"],
            Worker::FloorWithoutKv => &["bench/workers/floor-without-kv.js"],
            Worker::PeerOnSdk1 => &[PEER, "--minify", "--define=TUNED:false", "--alias", SDK_1],
            Worker::PeerOnSdk2 => &[PEER, "--minify", "--define=TUNED:false"],
            Worker::TunedPeer => &[PEER, "--minify", "--define=TUNED:true"],
        });
        let printed = output_of(&mut deploy)?;
        let size = printed.split_once("gzip: ");
        let size = size.and_then(|(_, rest)| rest.split_once(" KiB")?.0.parse().ok());
        let gzipped_kib = size.with_context(|| format!("wrangler gave no size:\n{printed}"))?;
        Ok(Bundle {
            folder,
            gzipped_kib,
        })
    }
}

pub struct Timed {
    pub millis: f64,
    pub peak_mib: f64,
    pub output: Output,
}

impl Timed {
    /// Runs a command to its end in `folder`. Any exit code but these is an error.
    pub fn run(folder: &Path, program: &Path, args: &[&str], codes: &[i32]) -> Result<Self> {
        // A child's peak starts at its parent's size, so a tiny parent has to take the reading.
        let reading = NamedTempFile::new()?;
        let mut command = tool("time");
        command
            .args(["--quiet", "--format=%M", "--output"])
            .arg(reading.path());
        command.arg(program).args(args).current_dir(folder);
        let started = Instant::now();
        let output = command.stdin(Stdio::null()).output()?;
        let millis = started.elapsed().as_secs_f64() * 1e3;
        ensure!(
            output
                .status
                .code()
                .is_some_and(|code| codes.contains(&code)),
            "{} ended with {}\n{}{}",
            program.display(),
            output.status,
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr),
        );
        let peak_mib = fs::read_to_string(reading)?.trim().parse::<f64>()? / 1024.0;
        Ok(Self {
            millis,
            peak_mib,
            output,
        })
    }
}
