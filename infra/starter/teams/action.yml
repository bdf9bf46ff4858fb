# The workflow publishes this folder, with pack.mjs, as the branch "pack". A team then writes: uses: OWNER/REPOSITORY@pack
name: Pratique check
description: Judges Kubernetes manifests, Helm charts and kustomizations by the fleet's policies

inputs:
  paths:
    description: The files and folders to judge, one on each line
    required: true
  cluster:
    description: The cluster that they are for
    required: true
  namespace:
    description: The namespace of objects that name none
    default: default
  values:
    description: Values files for the charts, one on each line
  release:
    description: The name of the charts' release
  state:
    description: A snapshot of the cluster's objects, for the policies that read them

runs:
  using: composite
  steps:
    - uses: actions/setup-node@v7
      with: { node-version: 24, package-manager-cache: false }
    - shell: bash
      env:
        PATHS: ${{ inputs.paths }}
        CLUSTER: ${{ inputs.cluster }}
        NAMESPACE: ${{ inputs.namespace }}
        VALUES: ${{ inputs.values }}
        RELEASE: ${{ inputs.release }}
        STATE: ${{ inputs.state }}
      run: |
        check=(node "$GITHUB_ACTION_PATH/pack.mjs" --render "--cluster=$CLUSTER" "--namespace=$NAMESPACE")
        add() {
          while read -r value; do
            if [ -n "$value" ]; then check+=("--$1=$value"); fi
          done <<< "$2"
        }
        add filename "$PATHS"
        add values "$VALUES"
        add release "$RELEASE"
        add state "$STATE"
        status=0
        "${check[@]}" -o github || status=$?
        if [ "$status" = 1 ]; then
          {
            echo 'If you cannot fix these findings, ask for these exceptions with a pull request to the policies:'
            echo
            { "${check[@]}" --propose-exceptions 2> /dev/null || true; } | sed 's/^/    /'
          } >> "$GITHUB_STEP_SUMMARY"
        fi
        exit "$status"
