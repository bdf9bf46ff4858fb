import assert from 'node:assert/strict';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { buildProject } from '../../infra/deploy/builds/build.ts';
import { deploy, MAX_KEPT_BUILDS } from '../../infra/deploy/builds/deployment.ts';
import { filesOf } from '../../infra/deploy/builds/files.ts';
import { loadProject } from '../../infra/project/load.ts';
import { hashCredential } from '../../lib/fleet/credentials.ts';
import { pratiqueOk, projectFolder } from '../support/pratique.ts';
import { capturedReview } from '../support/reviews.ts';
import { scratch } from '../support/scratch.ts';

export const REVIEW = JSON.stringify(JSON.parse(capturedReview('pod-create-three-containers.validating')));

/** The review with its containers, volumes and managed fields repeated until it has this many bytes. */
export function enlarged(bytes) {
  const step = repeated(2).length - repeated(1).length;
  return repeated(1 + Math.ceil((bytes - REVIEW.length) / step));
}

function repeated(times) {
  const review = JSON.parse(REVIEW);
  const { spec, metadata } = review.request.object;
  const repeat = (items) =>
    Array.from({ length: times }, (_, copy) =>
      items.map((item) => (item.name ? { ...item, name: `${item.name}-${copy}` } : item)),
    ).flat();
  for (const list of ['containers', 'initContainers', 'volumes', 'tolerations']) spec[list] = repeat(spec[list]);
  metadata.managedFields = repeat(metadata.managedFields);
  return JSON.stringify(review);
}

/** The same project as Lambda gets it after ten deploys, each of which left a layout that needs its own build. */
export async function withKeptBuilds(project) {
  const { build } = await buildProject(await loadProject(project.folder));
  const [plan] = build.plans;
  const earlier = Array.from({ length: MAX_KEPT_BUILDS }, (_, index) => {
    const exclusions = [...plan.layout.exclusions, `namespace n${index}`];
    const own = {
      digest: `earlier${index}`,
      layout: { ...plan.layout, exclusions },
      demands: { ...plan.demands, exclusions },
    };
    return { ...build, id: `build${index}`, plans: [{ ...plan, ...own }] };
  });
  // Each excludes a namespace that the next one judges.
  const files = filesOf(
    [...earlier, build].reduce((before, each) => deploy(before, each), undefined),
    'validate',
  );
  assert.equal(Object.keys(files).length, MAX_KEPT_BUILDS + 1);
  return { ...project, bundle: join(scratch(files), 'validate.mjs') };
}

/** A built project, and the path with token and scope that its last cluster's API server would call. */
export async function benchProject(policies, { clusters = 1, phase = 'validate', sections = {}, files = {} } = {}) {
  const names = Array.from({ length: clusters }, (_, index) => `c${index}`);
  const folder = projectFolder(
    {
      ...sections,
      clusters: names.map((name) => ({
        name,
        enforcement: 'deny',
        labels: { name },
        credentials: [{ url: hashCredential(`token-${name}`) }],
      })),
    },
    policies,
    { ...files, [`.pratique/tokens/${names.at(-1)}`]: `token-${names.at(-1)}` },
  );
  const manifests = await pratiqueOk([
    'manifests',
    '--project',
    folder,
    '--cluster',
    names.at(-1),
    '--url',
    'https://localhost',
  ]);
  const [{ clientConfig }] = parseAllDocuments(manifests)[phase === 'mutate' ? 0 : 1].toJS().webhooks;
  await pratiqueOk(['build', '--project', folder]);
  return { folder, path: new URL(clientConfig.url).pathname, bundle: join(folder, `.pratique/build/${phase}.mjs`) };
}
