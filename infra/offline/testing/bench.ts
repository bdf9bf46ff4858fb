// What the tests of another engine run on.

import { PolicyContext } from '../../../lib/admission/context.ts';
import { SnapshotState } from '../../../lib/cluster/snapshot.ts';
import { Fleet } from '../../../lib/fleet/fleet.ts';
import { isRecord } from '../../../lib/json/json.ts';
import type { Policy } from '../../../lib/policy/policy.ts';
import { Deadline } from '../../../lib/support/deadline.ts';
import { once } from '../../../lib/support/remembered.ts';
import { bundle } from '../../codegen/bundle.ts';
import { importCode } from '../../codegen/import-code.ts';
import { ModuleWriter } from '../../codegen/module-writer.ts';
import { Diagnostics } from '../../input/diagnostics.ts';
import { isManifestFile, readText } from '../../input/files.ts';
import { readObjects } from '../../input/yaml.ts';
import { knownKinds } from '../../kubernetes/known-kinds.ts';
import type { TestBench } from '../../languages/migration.ts';
import { loadSources, policySourceFiles } from '../../project/catalog/policy-folder.ts';

const TIMEOUT_MS = 30_000;
const CRD = 'CustomResourceDefinition';

export function testBench(projectDir: string): TestBench {
  const crds = once(() =>
    policySourceFiles(projectDir)
      .filter((path) => isManifestFile(path) && readText(path, path).includes(CRD))
      .flatMap((path) => readObjects(path, projectDir, new Diagnostics()))
      .filter(({ value }) => isRecord(value) && value.kind === CRD),
  );
  return {
    projectDir,
    kinds: once(() => knownKinds(crds(), new Diagnostics())),
    async build(documents) {
      const diagnostics = new Diagnostics();
      const { loaded } = await loadSources([...documents, ...crds()], { projectDir, diagnostics });
      diagnostics.throwIfErrors();
      const module = new ModuleWriter();
      const instances = loaded.flatMap(({ policies }) => policies).flatMap((policy) => policy.instances);
      const projectModule = module.finish({ policies: `[${instances.map(({ emit }) => emit(module))}]` });
      const { code } = await bundle({ projectDir, projectModule });
      return (await importCode<{ policies: Policy[] }>('policies', code)).policies;
    },
    contextFor(policy, request, objects) {
      const planned = { policy, settings: {}, params: {}, action: 'deny' as const, exceptions: [] };
      const evaluation = {
        fleet: new Fleet({ buildId: 'test', clusters: [], policies: [], exceptions: [], states: new Map() }),
        cluster: { name: 'test', enforcement: 'deny' as const },
        selection: { policies: [planned], namespaceSelected: false, drift: false },
        now: new Date(),
        deadline: new Deadline(TIMEOUT_MS),
        state: () => new SnapshotState(objects),
        caller: 'offline' as const,
      };
      return new PolicyContext(planned, request, evaluation, false);
    },
  };
}
