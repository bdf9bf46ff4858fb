// The files of a new project: the starter, and what makes it a repository of its own.

import { readFileSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { STARTER_DIR } from '../../codegen/own-files.ts';
import { listFiles } from '../../input/files.ts';
import AWS_SDK from './aws-sdk.generated.json' with { type: 'json' };
import { editorSchema } from './editor-schema.ts';

const SCHEMA_FILE = 'fleet.schema.json';
const HOOKS_FILE = 'teams/.pre-commit-hooks.yaml';

const GITIGNORE = `node_modules/
.serverless/
# Tokens, keys and build output
.pratique/
teams/pack.mjs
`;

/** Only a project with Gatekeeper's templates needs it. */
const INSTALL_OPA = `      - id: rego
        run: if grep -rqs ConstraintTemplate policies; then echo found=true >> "$GITHUB_OUTPUT"; fi
      - if: steps.rego.outputs.found
        uses: open-policy-agent/setup-opa@v2
        with: { version: 1.17.0 }`;

const WORKFLOW = `name: Pratique

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    permissions: { contents: read, pull-requests: write }
    steps:
      - uses: actions/checkout@v7
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: actions/setup-node@v7
        with: { node-version: 24, cache: npm }
      - run: npm ci
${INSTALL_OPA}
      - run: npm run typecheck
      - run: npm test
      - run: npm run build
      # Give -f the folders with your own manifests. What is newly refused is for the reviewer to judge.
      - name: Plan
        if: github.event_name == 'pull_request'
        run: |
          npx pratique plan --against "origin/$GITHUB_BASE_REF" -f examples -o markdown > plan.md || test -s plan.md
          cat plan.md >> "$GITHUB_STEP_SUMMARY"
      - name: Comment the plan
        if: github.event.pull_request.head.repo.full_name == github.repository
        run: gh pr comment "$NUMBER" --body-file plan.md --edit-last --create-if-none
        env:
          GH_TOKEN: \${{ github.token }}
          NUMBER: \${{ github.event.pull_request.number }}

  # Runs once the repository has the variables AWS_REGION and AWS_ROLE_ARN: a role that trusts GitHub's OIDC provider.
  # With the secret KUBECONFIG_YAML, which holds a context for each cluster, it rolls out. Without it, it only deploys.
  deploy:
    if: github.event_name == 'push' && vars.AWS_ROLE_ARN != ''
    needs: test
    runs-on: ubuntu-latest
    concurrency: deploy
    permissions: { contents: read, id-token: write }
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with: { node-version: 24, cache: npm }
      - run: npm ci
${INSTALL_OPA}
      - uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: \${{ vars.AWS_ROLE_ARN }}
          aws-region: \${{ vars.AWS_REGION }}
      - name: Roll out
        run: |
          if [ -n "$KUBECONFIG_YAML" ]; then
            printenv KUBECONFIG_YAML > "$KUBECONFIG"
            npx pratique rollout
          else
            npm run deploy
          fi
        env:
          KUBECONFIG: \${{ runner.temp }}/kubeconfig
          KUBECONFIG_YAML: \${{ secrets.KUBECONFIG_YAML }}

  # Publishes the policies for the teams' own checks, with the Action and the hook in teams/, as the branch "pack".
  pack:
    if: \${{ github.event_name == 'push' && !failure() && !cancelled() }}
    needs: [test, deploy]
    runs-on: ubuntu-latest
    concurrency: pack
    permissions: { contents: write }
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with: { node-version: 24, cache: npm }
      - run: npm ci
${INSTALL_OPA}
      - run: npx pratique build --pack teams/pack.mjs
      - name: Publish
        run: |
          chmod +x teams/hook.sh
          git add --force teams
          parent=()
          if git fetch --quiet origin pack; then parent=(-p FETCH_HEAD); fi
          commit=$(git -c user.name=Pratique -c user.email=pratique@users.noreply.github.com \\
            commit-tree "$(git write-tree --prefix=teams/)" "\${parent[@]}" -m "Pack of $GITHUB_SHA")
          git push origin "$commit:refs/heads/pack"
`;

/** For editors and `npm run typecheck`. The build strips types and does not read it. */
const TSCONFIG = {
  compilerOptions: {
    target: 'es2023',
    module: 'preserve',
    types: ['node'],
    strict: true,
    noEmit: true,
    allowImportingTsExtensions: true,
    skipLibCheck: true,
  },
  include: ['policies'],
};

/** Beside pratique itself. `serverless` is the MIT fork, which needs no account. */
export const TOOLS: Record<string, string> = {
  '@types/node': '^20.19.0',
  serverless: 'npm:osls@4.3.1',
  typescript: '~7.1',
};

/** By path, with `/`. `dependency` is what npm installs as pratique. */
export function scaffold(dependency: string): Record<string, string> {
  const starter = listFiles(STARTER_DIR).map((path) => [
    relative(STARTER_DIR, path).replaceAll(sep, '/'),
    readFileSync(path, 'utf8'),
  ]);
  const files = Object.fromEntries(starter);
  const scripts = {
    typecheck: 'tsc',
    test: 'pratique test',
    build: 'pratique build',
    deploy: 'serverless deploy',
    // npm runs it on install, so that the schema follows an upgrade.
    prepare: `pratique init --schema > ${SCHEMA_FILE}`,
  };
  return {
    ...files,
    'fleet.yaml': `# yaml-language-server: $schema=./${SCHEMA_FILE}\n${files['fleet.yaml']}`,
    [SCHEMA_FILE]: editorSchema(),
    'package.json': toJson({
      private: true,
      type: 'module',
      scripts,
      dependencies: { pratique: dependency, ...TOOLS },
      // Later versions of the AWS SDK, which Serverless would take, need Node 22.
      overrides: AWS_SDK,
    }),
    // The starter's hidden files are not listed.
    [HOOKS_FILE]: readFileSync(join(STARTER_DIR, HOOKS_FILE), 'utf8'),
    'tsconfig.json': toJson(TSCONFIG),
    '.gitignore': GITIGNORE,
    '.github/workflows/pratique.yml': WORKFLOW,
  };
}

function toJson(value: object): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}
