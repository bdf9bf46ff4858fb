import { identityObjects } from '../../infra/deploy/manifests/reader-role.ts';
import { rightsFor } from '../../lib/policy/needs.ts';

/** The reader's account, role and binding for these needs. */
export const readerObjects = ({ reads }) => identityObjects('pratique-reader', rightsFor(reads), false, 'kube-system');
