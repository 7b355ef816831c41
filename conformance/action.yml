name: mcp-conform
description: Check that an MCP server conforms, and that it breaks none of its clients
branding:
  icon: check-circle
  color: green

inputs:
  url:
    description: The endpoint, as in http://127.0.0.1:8000/mcp
    required: true
  command:
    description: "`check` fails only for what would hurt someone. `run` holds the server to the letter of the specification."
    default: run
  token:
    description: The bearer token, or the read token. The default is MCP_TOKEN.
  write-token:
    description: The write token. The default is MCP_WRITE_TOKEN.
  spawn:
    description: A shell command that starts the server, which is stopped afterwards
  baseline:
    description: The file of known failures
  contract:
    description: The contract file for the server's own tools
  args:
    description: More flags for that command. Quotes group words, and nothing is expanded.
  snapshot:
    description: A file from `mcp-conform snapshot`. A breaking change since then fails the step.
  diff-args:
    description: More flags for `mcp-conform diff`
  working-directory:
    description: Where the server starts, and where paths are relative to
    default: .
  binary:
    description: An installed mcp-conform. The default is to build this action's own, with cargo.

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
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_WRITE_TOKEN: ${{ inputs.write-token }}
        INPUT_SPAWN: ${{ inputs.spawn }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_CONTRACT: ${{ inputs.contract }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_SNAPSHOT: ${{ inputs.snapshot }}
        INPUT_DIFF_ARGS: ${{ inputs.diff-args }}
        INPUT_BINARY: ${{ inputs.binary }}
      run: bash "$GITHUB_ACTION_PATH/action.sh"
