# shellcheck shell=bash
# It reads rustdoc's JSON, so a newer Rust can need a newer version.
if ! have cargo-semver-checks; then
    if from_conda semver-checks 'cargo-semver-checks>=0.51'; then
        expose semver-checks cargo-semver-checks
    else
        from_cargo cargo-semver-checks cargo-semver-checks 0.51.0
    fi
fi
