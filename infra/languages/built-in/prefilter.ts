// When each built-in may have something to say. These stand apart from the policies so that no bundle holds them, and
// test/fuzz/prefilter.test.ts holds the two together. An update is judged as a creation, which finds at least as much.

import { parseImage, pathUnder } from '../../../lib/kubernetes/image.ts';
import type { Standard } from '../../../lib/policies/pod-security/standard.ts';
import { CHECKS, LATEST_MINOR } from '../../../lib/policies/pod-security/standard.ts';
import { mayBreach, someContainer } from '../../prefilter/pod-security.ts';
import {
  and,
  compare,
  equals,
  escapePattern,
  FALSE,
  has,
  is,
  isFilled,
  isSet,
  isTruthy,
  matches,
  not,
  oneOf,
  or,
  type Predicate,
  same,
  some,
  startsWith,
  TRUE,
  truth,
  unknown,
} from '../../prefilter/predicate.ts';
import { keepsOfPod, type Prefilter, type Scene } from '../../prefilter/scene.ts';
import { call, constant, field, MAP, path, STRING, type Term } from '../../prefilter/terms.ts';

type Doubt = (scene: Scene, params: never) => Predicate;

const specOf = ({ object }: Scene): Term => field(object, 'spec');
const lacks = (term: Term): Predicate => not(has(term));

/** The images of all containers, and those mounted as volumes. */
function someImage(scene: Scene, test: (image: Term) => Predicate): Predicate {
  const mounted = (volume: Term): Predicate => {
    const reference = path(volume, 'image.reference');
    return and(isTruthy(reference), test(reference));
  };
  return or(
    someContainer(specOf(scene), (container) => test(field(container, 'image'))),
    some(field(specOf(scene), 'volumes'), mounted),
  );
}

// These match only references that `parseImage` takes. A condition reads no text so long that its limits would matter.
const SEGMENT = '[a-z0-9]+([._-][a-z0-9]+)*';
const HOST = '[a-z0-9]+(-[a-z0-9]+)*(\\.[a-z0-9]+(-[a-z0-9]+)*)+(:[0-9]+)?';
const TAG = ':\\w[-\\w.]{0,127}';
const DIGEST = '@sha256:[a-f0-9]{64}';
const VERSION = `(${TAG})?(${DIGEST})?$`;
const ON_HUB = '([a-z0-9]+([_-][a-z0-9]+)*/)';

/** A first segment with a dot is a host. */
const NAME = `^((${HOST}/|${ON_HUB})(${SEGMENT}/)*)?${SEGMENT}`;
const isShort = (image: Term): Predicate => compare('less', call('size', image), constant(240));
const isImageId = (image: Term): Predicate => matches(image, '^(sha256:)?[a-f0-9]{64}$');

function isUnder(image: Term, prefixes: readonly string[]): Predicate {
  const starts = prefixes.flatMap((prefix) => {
    const name = prefix.replace(/\/$/, '');
    const probe = parseImage(`${name}/a`);
    return probe && pathUnder(probe, prefix) !== undefined ? `${escapePattern(name)}(/${SEGMENT})+` : [];
  });
  const hasHub = (path: string): boolean => prefixes.some((prefix) => prefix.replace(/\/$/, '') === `docker.io${path}`);
  return or(
    starts.length > 0 ? matches(image, `^(${starts.join('|')})${VERSION}`) : FALSE,
    hasHub('') || hasHub('/library') ? and(matches(image, `^${SEGMENT}${VERSION}`), not(isImageId(image))) : FALSE,
    hasHub('')
      ? and(matches(image, `^${ON_HUB}(${SEGMENT}/)*${SEGMENT}${VERSION}`), not(startsWith(image, 'localhost/')))
      : FALSE,
  );
}

/** At least the images that one of these names or patterns covers, in any spelling. */
function mayBeFrom(image: Term, names: readonly string[]): Predicate {
  const hosts = names.map((name) => name.split('/')[0]?.toLowerCase().replace(/:\d+$/, '') ?? '');
  if (hosts.some((host) => host.includes('*'))) return TRUE;
  const isElsewhere = and(
    matches(image, `^${HOST}(/${SEGMENT})+${VERSION}`),
    isShort(image),
    ...hosts.map((host) => not(compare('contains', image, constant(host.includes('docker.') ? 'docker.' : host)))),
  );
  const isOnHub = and(
    matches(image, `^(${ON_HUB}(${SEGMENT}/)*)?${SEGMENT}${VERSION}`),
    isShort(image),
    not(isImageId(image)),
  );
  return not(or(isElsewhere, hosts.some((host) => /docker\.|localhost/.test(host)) ? FALSE : isOnHub));
}

function someAmountLacks(scene: Scene, test: (resources: Term) => Predicate): Predicate {
  const lists = ['initContainers', 'containers'];
  return or(
    ...lists.map((list) => some(field(specOf(scene), list), (container) => test(field(container, 'resources')))),
  );
}

const DOUBTS: Record<string, Doubt> = {
  'allowed-registries': (scene, { registries }: { registries: string[] }) =>
    someImage(scene, (image) => not(and(isShort(image), isUnder(image, registries)))),

  'created-by': (
    { operation, request, object, oldObject },
    { label, annotation }: Record<'label' | 'annotation', string>,
  ) => {
    if (operation === 'CREATE')
      return and(not(isTruthy(field(request, 'subResource'))), unknown('it changes each new object'));
    const differs = (map: string, key: string): Predicate => {
      const [now, before] = [object, oldObject].map((each) => field(path(each, `metadata.${map}`), key)) as [
        Term,
        Term,
      ];
      return and(or(has(now), has(before)), not(same(now, before)));
    };
    const isOdd = or(...[object, oldObject].map((each) => not(is(field(each, 'metadata'), MAP))));
    return operation === 'UPDATE' ? or(isOdd, differs('labels', label), differs('annotations', annotation)) : FALSE;
  },

  'default-resources': (scene, params: Record<'requests' | 'limits', object>) =>
    someAmountLacks(scene, (resources) =>
      or(
        ...(['requests', 'limits'] as const).flatMap((part) =>
          Object.keys(params[part]).map((name) => lacks(field(field(resources, part), name))),
        ),
      ),
    ),

  'default-security-context': (scene, { fields }: { fields: string[] }) =>
    someContainer(specOf(scene), (container) => {
      const own = field(container, 'securityContext');
      const inherited = (key: string): Predicate =>
        and(lacks(field(own, key)), lacks(path(specOf(scene), `securityContext.${key}`)));
      const open: Record<string, Predicate> = {
        runAsNonRoot: inherited('runAsNonRoot'),
        allowPrivilegeEscalation: lacks(field(own, 'allowPrivilegeEscalation')),
        capabilities: not(isFilled(path(own, 'capabilities.drop'))),
        seccompProfile: inherited('seccompProfile'),
      };
      return or(...fields.map((name) => open[name] ?? TRUE));
    }),

  'default-storage-class': (scene) => not(is(field(specOf(scene), 'storageClassName'), STRING)),

  'max-replicas': (scene, { max }: { max: number }) =>
    or(
      ...['replicas', 'maxReplicas'].map((key) => {
        const wanted = field(specOf(scene), key);
        return and(isSet(wanted), not(compare('atMost', wanted, constant(max))));
      }),
    ),

  'namespace-auto-provision': () => unknown('it reads the cluster'),
  'namespace-exists': () => unknown('it reads the cluster'),
  'namespace-lifecycle': () => unknown('it reads the cluster'),

  'not-own-name': ({ operation, request, object }) =>
    and(
      truth(operation === 'CREATE'),
      not(isTruthy(field(request, 'subResource'))),
      or(
        not(is(field(object, 'metadata'), MAP)),
        same(path(object, 'metadata.name'), path(request, 'userInfo.username')),
      ),
    ),

  'pinned-images': (scene, { require }: { require: string }) =>
    someImage(scene, (image) => {
      const ending = require === 'digest' ? `(${TAG})?${DIGEST}$` : `(${TAG}|(${TAG})?${DIGEST})$`;
      const isLoose = or(compare('endsWith', image, constant(':latest')), startsWith(image, 'sha256:'));
      return or(not(and(isShort(image), matches(image, NAME + ending))), isLoose);
    }),

  'pod-security': ({ object }, { level, version }: Standard) => {
    const minor = version === 'latest' ? LATEST_MINOR : Number(version.slice('v1.'.length));
    const inForce = CHECKS.filter(
      (check) => (level === 'restricted' || check.level === level) && minor >= (check.since ?? 0),
    );
    return mayBreach(
      object,
      inForce.filter((check) => !inForce.some(({ replaces }) => replaces === check)),
      minor,
    );
  },

  'protect-deletion': ({ operation, request, oldObject }, { label }: { label: string }) => {
    const value = field(path(oldObject, 'metadata.labels'), label);
    const isDefinition = equals(path(request, 'resource.resource'), 'customresourcedefinitions');
    const isOdd = not(is(field(oldObject, 'metadata'), MAP));
    return and(truth(operation === 'DELETE'), not(equals(value, 'false')), or(has(value), isDefinition, isOdd));
  },

  'registry-mirror': (scene, { mirrors }: { mirrors: Record<string, string> }) =>
    someImage(scene, (image) =>
      and(mayBeFrom(image, Object.keys(mirrors)), not(isUnder(image, Object.values(mirrors)))),
    ),

  'required-labels': ({ object }, { labels, values }: { labels: string[]; values: Record<string, string[]> }) => {
    const label = (key: string): Term => field(path(object, 'metadata.labels'), key);
    return and(
      is(object, MAP),
      or(
        not(is(field(object, 'metadata'), MAP)),
        ...labels.map((key) => not(isTruthy(label(key)))),
        ...Object.entries(values).map(([key, allowed]) => and(isTruthy(label(key)), not(oneOf(label(key), allowed)))),
      ),
    );
  },

  'required-probes': (scene, { probes }: { probes: string[] }) =>
    and(
      not(oneOf(field(specOf(scene), 'restartPolicy'), ['Never', 'OnFailure'])),
      someContainer(specOf(scene), (container, list) =>
        and(
          list === 'containers' ? TRUE : equals(field(container, 'restartPolicy'), 'Always'),
          or(...probes.map((probe) => not(isSet(field(container, probe))))),
        ),
      ),
    ),

  'required-resources': (scene, params: Record<'requests' | 'limits', string[]>) =>
    someAmountLacks(scene, (resources) => {
      const isGiven = (scope: Term, part: string, name: string): Predicate => {
        const [own, limit] = [part, 'limits'].map((each) => field(field(scope, each), name)) as [Term, Term];
        return or(matches(own, '^[^a-zA-Z]*[1-9]'), and(lacks(own), matches(limit, '^[^a-zA-Z]*[1-9]')));
      };
      const scopes = [resources, field(specOf(scene), 'resources')];
      const parts = ['requests', 'limits'] as const;
      return or(
        ...parts.flatMap((part) =>
          params[part].map((name) => not(or(...scopes.map((scope) => isGiven(scope, part, name))))),
        ),
      );
    }),

  'restrict-exec': ({ request }, { allowedUsers, allowedGroups }: Record<'allowedUsers' | 'allowedGroups', string[]>) =>
    not(
      or(
        oneOf(path(request, 'userInfo.username'), allowedUsers),
        some(path(request, 'userInfo.groups'), (group) => oneOf(group, allowedGroups)),
      ),
    ),

  'restrict-services': (
    scene,
    { allowedTypes, allowedExternalIPs }: Record<'allowedTypes' | 'allowedExternalIPs', string[]>,
  ) => {
    const type = field(specOf(scene), 'type');
    return or(
      not(or(oneOf(type, allowedTypes), and(not(isSet(type)), truth(allowedTypes.includes('ClusterIP'))))),
      some(field(specOf(scene), 'externalIPs'), (address) => not(oneOf(address, allowedExternalIPs))),
    );
  },

  'unique-ingress-host': ({ object, oldObject }) =>
    some(path(object, 'spec.rules'), (rule) => {
      const host = field(rule, 'host');
      return and(isTruthy(host), not(some(path(oldObject, 'spec.rules'), (old) => same(field(old, 'host'), host))));
    }),

  'verify-images': (scene, { images }: { images: string[] }) => someImage(scene, (image) => mayBeFrom(image, images)),
};

/** All that these read of a Pod. They have nothing to say of what an update leaves as it was. */
const POD_PARTS: Record<string, string[]> = {
  'allowed-registries': ['spec'],
  'pinned-images': ['spec'],
  'pod-security': ['spec', 'metadata.annotations'],
  'registry-mirror': ['spec'],
  'required-probes': ['spec'],
  'required-resources': ['spec'],
  'verify-images': ['spec'],
};

export function builtInPrefilter(name: string): Prefilter | undefined {
  const doubt = DOUBTS[name] as Prefilter['doubt'] | undefined;
  const parts = POD_PARTS[name];
  return doubt && { doubt, passesOver: parts && ((scene) => keepsOfPod(scene, ...parts)) };
}
