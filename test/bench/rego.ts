// The same templates under Pratique and under an OPA server.

import assert from 'node:assert/strict';
import { benchProject, REVIEW } from './projects.ts';
import { startOpa, startPratique } from './servers.ts';
import { spoil, TEN_TEMPLATES } from './templates.ts';

/** Each template under a package of its own, as in Gatekeeper, and a rule that answers a review from them all. */
function modulesOf(documents) {
  const modules = {};
  const rules = documents
    .filter(({ kind }) => kind !== 'ConstraintTemplate')
    .map(({ kind, metadata, spec }, index) => {
      const [target] = documents.find((each) => each.spec.crd?.spec.names.kind === kind).spec.targets;
      const { rego, libs = [] } = target.code?.find(({ engine }) => engine === 'Rego').source ?? target;
      [rego.replace(/^\s*package .*/m, `package t${index}`), ...libs].forEach((text, i) => {
        modules[`${index}-${i}.rego`] = text.replace(/(?<=package |data\.)lib\./g, `lib${index}.`);
      });
      return `deny[line] {
  data.t${index}.violation[found] with input as {"review": input.request, "parameters": ${JSON.stringify(spec.parameters ?? {})}}
  line := concat("", ["[${metadata.name}] ", found.msg])
}`;
    });
  const response =
    '{"uid": input.request.uid, "allowed": count(deny) == 0, "status": {"message": concat("\\n", deny)}}';
  const main = `main := {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": ${response}}`;
  return { ...modules, 'main.rego': ['package system', ...rules, main].join('\n') };
}

async function linesFrom(server, review) {
  const { status } = await server.ask(review);
  return (status?.message ?? '')
    .split('\n')
    .filter((line) => line.startsWith('['))
    .map((line) => line.replace(/ \(id: .*\)$/, ''))
    .sort();
}

/** Our server and OPA's at its cheapest level of those that give the same messages, both warm. */
export async function startRegoSides(documents = TEN_TEMPLATES) {
  const project = await benchProject({ 'templates.yaml': documents });
  const ours = await startPratique(project);
  const spoilt = JSON.parse(REVIEW);
  spoil(spoilt.request.object);
  const expected = [await linesFrom(ours, REVIEW), await linesFrom(ours, spoilt)];
  assert.deepEqual(expected[0], []);
  const working = [];
  for (const level of [0, 1, 2]) {
    const server = await startOpa(modulesOf(documents), [`-O=${level}`, '--v0-compatible']).catch(() => undefined);
    if (!server) continue;
    const found = [await linesFrom(server, REVIEW), await linesFrom(server, spoilt)];
    // Unoptimised, OPA is the judge of our messages. Optimised, it can be wrong itself.
    if (level === 0) assert.deepEqual(expected, found);
    if (JSON.stringify(found) === JSON.stringify(expected))
      working.push({ server, level, cost: await server.cost(REVIEW, 150) });
    else await server.stop();
  }
  assert.equal(working[0]?.level, 0);
  const [best, ...others] = working.sort((a, b) => a.cost - b.cost);
  await Promise.all(others.map(({ server }) => server.stop()));
  await ours.warmUp(REVIEW, 8000);
  return { project, ours, opa: best.server, level: best.level, messages: expected[1] };
}
