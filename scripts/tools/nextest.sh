# shellcheck shell=bash
if ! have cargo-nextest; then
    if from_conda nextest 'cargo-nextest>=0.9.100'; then
        expose nextest cargo-nextest
    else
        from_cargo cargo-nextest cargo-nextest 0.9.132
    fi
fi
