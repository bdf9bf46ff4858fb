// The question that the API server would ask for kubectl's arguments.

import { parseFieldSelector } from '../../lib/authorization/field-selector.ts';
import { toAccessRequest } from '../../lib/authorization/review.ts';
import { groupsOf } from '../../lib/background/offline/request.ts';
import type { AccessRequest } from '../../lib/kubernetes/access-request.ts';
import { UserError } from '../input/diagnostics.ts';
import { findResource } from '../project/authorization/resource-names.ts';

export interface QuestionOptions {
  as: string;
  asGroup?: string[];
  asUid?: string;
  namespace: string;
  allNamespaces?: boolean;
  subresource?: string;
  fieldSelector?: string;
}

const VERBS =
  'get list watch create update patch delete deletecollection proxy impersonate bind escalate approve sign attest use *';
const SUBRESOURCES = ['exec', 'attach', 'portforward', 'proxy', 'log', 'status', 'scale', 'eviction'];

/** `target` is `TYPE`, `TYPE/NAME` or `/PATH`. `warn` is told of what is probably a slip. */
export function toQuestion(
  verb: string,
  target: string,
  options: QuestionOptions,
  warn: (message: string) => void,
): AccessRequest {
  const requester = { user: options.as, uid: options.asUid, groups: groupsOf(options.as, options.asGroup) };
  if (target.startsWith('/')) {
    if (options.subresource) throw new UserError('a path has no --subresource');
    return toAccessRequest({ ...requester, nonResourceAttributes: { verb, path: target } });
  }
  if (!VERBS.split(' ').includes(verb)) warn(`${JSON.stringify(verb)} is not a verb that Kubernetes asks about`);
  const [type = '', ...nameParts] = target.split('/');
  const name = nameParts.join('/');
  const [written = '', ...groupParts] = type.toLowerCase().split('.');
  const known = findResource(written, groupParts.join('.'));
  if (!known && groupParts.length === 0 && !['*', 'users', 'groups'].includes(written)) {
    warn(`${JSON.stringify(type)} is not a built-in resource: write a custom one as PLURAL.GROUP`);
  }
  if (SUBRESOURCES.includes(name) && !options.subresource) {
    warn(`${target} is the object named "${name}": for the subresource, use --subresource ${name}`);
  }
  if (options.fieldSelector && !parseFieldSelector(options.fieldSelector)) {
    throw new UserError('cannot read --field-selector', 'write it as in spec.nodeName=a,status.phase!=Running');
  }
  const { resource = written, group = groupParts.join('.'), apiVersion = '*' } = known ?? {};
  const namespaced = known?.namespaced ?? !['users', 'groups'].includes(written);
  const resourceAttributes = {
    verb,
    group,
    version: apiVersion.split('/').at(-1),
    resource,
    subresource: options.subresource,
    // A request about one Namespace is also a request in it.
    namespace: known?.resource === 'namespaces' ? name : namespaced && !options.allNamespaces ? options.namespace : '',
    name,
    fieldSelector: options.fieldSelector && { rawSelector: options.fieldSelector },
  };
  return toAccessRequest({ ...requester, resourceAttributes });
}
