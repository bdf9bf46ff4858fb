import { type Container, defineMutation, type Pod } from '../index.ts';
import { keys, list } from './parts/params.ts';
import { CONTAINER_CREATES, createdContainers } from './parts/pods.ts';
import { POD_SECCOMP_ANNOTATION, seccompAnnotationOf } from './parts/seccomp.ts';

type SecurityContext = NonNullable<Container['securityContext']>;

const FIELDS = ['runAsNonRoot', 'allowPrivilegeEscalation', 'capabilities', 'seccompProfile'] as const;

export default defineMutation<Pod, { fields: (typeof FIELDS)[number][] }>({
  name: 'default-security-context',
  description: 'Fills in what the restricted Pod Security Standard asks for, where a Pod does not say otherwise.',
  match: CONTAINER_CREATES,
  reinvocation: 'IfNeeded',
  paramsSchema: keys({ fields: { ...list({ enum: FIELDS }, 'The fields to fill in.', FIELDS), minItems: 1 } }),
  mutate(request, { params }) {
    for (const { container } of createdContainers(request)) {
      const defaults = defaultsFor(request.object, container);
      for (const field of params.fields) {
        if (field in defaults) container.securityContext = { ...container.securityContext, [field]: defaults[field] };
      }
    }
  },
});

/** Nothing here may contradict what the Pod says: the API server or the kubelet would then refuse it. */
function defaultsFor({ spec, metadata }: Pod, { name, securityContext }: Container): SecurityContext {
  const own = securityContext ?? {};
  const pod = spec.securityContext ?? {};
  const defaults: SecurityContext = {};
  const windowsUser = own.windowsOptions?.runAsUserName ?? pod.windowsOptions?.runAsUserName;
  const isRoot = (own.runAsUser ?? pod.runAsUser) === 0 || windowsUser?.toLowerCase() === 'containeradministrator';
  if ((own.runAsNonRoot ?? pod.runAsNonRoot) === undefined && !isRoot) defaults.runAsNonRoot = true;
  if (spec.os?.name === 'windows' || own.privileged) return defaults;
  const isAdmin = own.capabilities?.add?.some((capability) => /^(CAP_)?SYS_ADMIN$/.test(capability));
  if (own.allowPrivilegeEscalation === undefined && !isAdmin) defaults.allowPrivilegeEscalation = false;
  if (!own.capabilities?.drop?.length) defaults.capabilities = { ...own.capabilities, drop: ['ALL'] };
  const isAnnotated = [POD_SECCOMP_ANNOTATION, seccompAnnotationOf(name)].some(
    (key) => metadata.annotations?.[key] !== undefined,
  );
  if (!own.seccompProfile && !pod.seccompProfile && !isAnnotated) defaults.seccompProfile = { type: 'RuntimeDefault' };
  return defaults;
}
