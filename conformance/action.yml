name: mcp-conform
description: Check that an MCP server conforms, and that it breaks none of its clients
branding:
  icon: check-circle
  color: green

inputs:
  url:
    description: The endpoint, as in http://127.0.0.1:8000/mcp. With no target, mcp-conform.toml gives it.
  stdio:
    description: In place of url, a shell command that starts a server on standard input and output
  package:
    description: In place of url, a release to install as its users do. It is a project's folder, a .tgz or .whl, npm:NAME or pypi:NAME.
  bin:
    description: The package's command, if it has several
  package-args:
    description: The arguments of that command. Quotes group words, and nothing is expanded.
  env:
    description: The names of variables to pass to a stdio server or a package, with spaces between them
  config:
    description: A config file, in place of mcp-conform.toml
  profile:
    description: The [profile.NAME] table of that file to use
  command:
    description: "`check` fails only for what would hurt someone. `run` holds the server to the letter of the specification."
    default: check
  token:
    description: The bearer token, or the read token. The default is MCP_TOKEN.
  write-token:
    description: The write token. The default is MCP_WRITE_TOKEN.
  token-header:
    description: The header that takes the bare tokens, as in X-API-Key
  oauth:
    description: "`true` signs in. `consent` and `grant` imply it."
  consent:
    description: A shell command that approves the request at $MCP_AUTHORIZE_URL
  grant:
    description: "`client-credentials` signs in with no consent"
  client-id:
    description: A client that was registered beforehand. The default is MCP_CLIENT_ID.
  client-secret:
    description: Its secret. The default is MCP_CLIENT_SECRET.
  spawn:
    description: A shell command that starts the server, which is stopped afterwards
  baseline:
    description: The file of known failures
  contract:
    description: The contract file for the server's own tools
  call-tools:
    description: "`true` calls each tool that declares readOnlyHint, and each prompt and resource template"
  read-tool:
    description: Globs, one to a line, over tools that only read though they have no hint
  write-tool:
    description: Globs, one to a line, over tools that may write. It needs --allow-writes in args.
  skip-tool:
    description: Globs, one to a line, over tools to leave out
  value:
    description: Arguments that only you know, one NAME=VALUE or TOOL.NAME=VALUE to a line
  args:
    description: More flags for that command. Quotes group words, and nothing is expanded.
  snapshot:
    description: A file from `mcp-conform snapshot`, or a release such as npm:NAME. A breaking change since then fails the step.
  diff-args:
    description: More flags for `mcp-conform diff`
  working-directory:
    description: Where the server starts, and where paths are relative to
    default: .
  binary:
    description: An installed mcp-conform. The default is the binary of this action's release or, if there is none, a build with cargo.

outputs:
  exit-code:
    description: 0 passed, 1 failed, 2 wrong usage, 3 could not run
    value: ${{ steps.judge.outputs.exit-code }}
  reports:
    description: The folder that holds junit.xml, report.json, report.md and diff.md
    value: ${{ steps.judge.outputs.reports }}

runs:
  using: composite
  steps:
    # Inputs reach the script only as variables, so no value can become shell code.
    - id: judge
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_URL: ${{ inputs.url }}
        INPUT_STDIO: ${{ inputs.stdio }}
        INPUT_PACKAGE: ${{ inputs.package }}
        INPUT_BIN: ${{ inputs.bin }}
        INPUT_PACKAGE_ARGS: ${{ inputs.package-args }}
        INPUT_ENV: ${{ inputs.env }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_TOKEN_HEADER: ${{ inputs.token-header }}
        INPUT_OAUTH: ${{ inputs.oauth }}
        INPUT_CONSENT: ${{ inputs.consent }}
        INPUT_GRANT: ${{ inputs.grant }}
        INPUT_CLIENT_ID: ${{ inputs.client-id }}
        INPUT_CLIENT_SECRET: ${{ inputs.client-secret }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_WRITE_TOKEN: ${{ inputs.write-token }}
        INPUT_SPAWN: ${{ inputs.spawn }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_CONTRACT: ${{ inputs.contract }}
        INPUT_CALL_TOOLS: ${{ inputs.call-tools }}
        INPUT_READ_TOOL: ${{ inputs.read-tool }}
        INPUT_WRITE_TOOL: ${{ inputs.write-tool }}
        INPUT_SKIP_TOOL: ${{ inputs.skip-tool }}
        INPUT_VALUE: ${{ inputs.value }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_SNAPSHOT: ${{ inputs.snapshot }}
        INPUT_DIFF_ARGS: ${{ inputs.diff-args }}
        INPUT_BINARY: ${{ inputs.binary }}
      run: bash "$GITHUB_ACTION_PATH/action.sh"
