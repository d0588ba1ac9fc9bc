name: factwarden
description: Checks a pull request's documents for changed facts, and for pages that it leaves stale.
inputs:
  path:
    description: The folder of documents.
    default: docs
  base:
    description: The commit to compare with. The default suits a pull request that is checked out with fetch-depth 2.
    default: HEAD^1
  owner:
    description: With true, a changed fact is listed and does not fail the check.
    default: "false"
  arguments:
    description: Further arguments of `factwarden mirror`, one a line, such as --exclude=drafts.
    default: ""
runs:
  using: composite
  steps:
    - id: keys
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        hash() { find "$@" -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum | cut -c1-32; }
        echo "program=$(hash Cargo.toml Cargo.lock migrations services shared)" >> "$GITHUB_OUTPUT"
        echo "models=$(hash shared/models/src/catalog.rs)" >> "$GITHUB_OUTPUT"

    # The caches are saved in steps of their own, because a job that fails saves none at its end.
    - id: program
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/factwarden/program
        key: factwarden-program-${{ runner.os }}-${{ runner.arch }}-${{ steps.keys.outputs.program }}
    - if: steps.program.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH/services/cli" --root "$RUNNER_TEMP/factwarden/program"
    - if: steps.program.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/factwarden/program
        key: ${{ steps.program.outputs.cache-primary-key }}
    - id: models
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/factwarden/models
        key: factwarden-models-${{ steps.keys.outputs.models }}-${{ github.run_id }}
        restore-keys: factwarden-models-${{ steps.keys.outputs.models }}-
    - id: data
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/factwarden/data
        key: factwarden-data-${{ steps.keys.outputs.program }}-${{ inputs.path }}-${{ github.sha }}
        restore-keys: factwarden-data-${{ steps.keys.outputs.program }}-${{ inputs.path }}-

    - id: check
      shell: bash
      env:
        FOLDER: ${{ inputs.path }}
        BASE: ${{ inputs.base }}
        OWNER: ${{ inputs.owner }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        home="$RUNNER_TEMP/factwarden"
        export FACTWARDEN_MODEL__CACHE="$home/models"
        mkdir -p "$home/models"
        models_before=$(find "$home/models/" -type f | wc -l)
        mapfile -t arguments < <(grep . <<< "$ARGUMENTS")
        if [ "$OWNER" = true ]; then arguments+=(--owner); fi
        status=0
        "$home/program/bin/factwarden" --data "$home/data" mirror --against="$BASE" --format github "${arguments[@]}" -- "$FOLDER" || status=$?
        echo "status=$status" >> "$GITHUB_OUTPUT"
        # A model is fetched when it is first needed, so a later run may add one.
        echo "new-models=$(($(find "$home/models/" -type f | wc -l) - models_before))" >> "$GITHUB_OUTPUT"

    - if: steps.check.outputs.new-models != '0'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/factwarden/models
        key: ${{ steps.models.outputs.cache-primary-key }}
    - if: steps.data.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/factwarden/data
        key: ${{ steps.data.outputs.cache-primary-key }}
    - shell: bash
      env:
        STATUS: ${{ steps.check.outputs.status }}
      run: exit "$STATUS"
