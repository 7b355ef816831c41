# shellcheck shell=bash
# The runtimes whose words fixtures/crashes shows. The files of conda-forge are the same everywhere.
[ -x "$TOOLS/runtimes/bin/postgres" ] || from_conda runtimes go-nocgo dotnet=10 postgresql ||
    fail "install micromamba, which fetches Go, .NET and PostgreSQL"
have java || from_conda java openjdk=17 || fail "install Java 17 or later"
[ ! -x "$TOOLS/java/bin/java" ] || expose java java
