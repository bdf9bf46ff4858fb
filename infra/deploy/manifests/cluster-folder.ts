import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeSecretFile } from '../../input/private-files.ts';
import { toYaml } from '../../input/to-yaml.ts';

export const FILES = { manifests: 'pratique.yaml', export: 'native-policies.yaml' };

/** Writes one command's output into `<out>/<cluster>/`, with a kustomization that lists the other command's too. */
export function writeClusterFolder(
  out: string,
  cluster: string,
  command: keyof typeof FILES,
  text: string,
  holdsToken: boolean,
): void {
  const folder = join(out, cluster);
  mkdirSync(folder, { recursive: true });
  (holdsToken ? writeSecretFile : writeFileSync)(join(folder, FILES[command]), text);
  const resources = Object.values(FILES).filter((name) => existsSync(join(folder, name)));
  const kustomization = { apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization', resources };
  writeFileSync(join(folder, 'kustomization.yaml'), toYaml([kustomization]));
}
