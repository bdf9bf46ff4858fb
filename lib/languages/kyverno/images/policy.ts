// An ImageValidatingPolicy: a mutation that pins, and a validation whose CEL can verify.

import type { RegistryUnavailable } from '../../../images/errors.ts';
import { MAX_IMAGES } from '../../../images/scoped.ts';
import type { Certificate, Claim, Statement } from '../../../images/source.ts';
import { getOwn, type JsonObject } from '../../../json/json.ts';
import { parseImage } from '../../../kubernetes/image.ts';
import { CONTAINER_LISTS } from '../../../kubernetes/pod-spec.ts';
import type { KubernetesObject } from '../../../kubernetes/types.ts';
import { type PureMutator, Refusal, type ValidatingPolicy, type Violation } from '../../../policy/policy.ts';
import { Reads, settle } from '../../../policy/reads.ts';
import { once, remembered } from '../../../support/remembered.ts';
import { Account, evaluate, evaluateNested, type Program } from '../../cel/program.ts';
import { Failure, isList, type List, noOverload, type Value } from '../../cel/values.ts';
import { describeImage } from '../../jmespath/images.ts';
import { Fault, throwIfFault } from '../../native/faults.ts';
import type { Scope, ValidatingLogic } from '../../native/scope.ts';
import { meetsConditions } from '../../native/steps.ts';
import { judge } from '../../native/validating.ts';
import { mutateTemplate } from '../cel/autogen.ts';
import { annotate, type CelException, coveringExceptions, type KyvernoLogic, KyvernoScope } from '../cel/scope.ts';
import { type Review, settleReview, UNASKED } from '../review.ts';
import { type Attestor, anchorOf, type Identity, type Logs, matchesRegExp } from './attestors.ts';
import { getMetadata } from './data.ts';
import { type Findings, findingsOn, TOO_MANY } from './findings.ts';
import { containerExtractors, placesIn, withDigests } from './places.ts';

export interface CosignAttestor {
  key?: { data?: string; kms?: string };
  keyless?: { identities?: Identity[]; roots?: string };
  certificate?: { cert?: { value?: string }; certChain?: { value?: string } };
  trustedRoot?: { value?: string };
  source?: { repository?: string };
  ctlog?: Logs;
  annotations?: Record<string, string>;
}

interface ImageSettings {
  /** The source of a RegExp for each glob, or a program over `ref`. With none, every image matches. */
  matchers: readonly (string | Program)[];
  extractors: readonly { name: string; program: Program<Scope> }[];
  /** Each `computed` gives the text at a path in `cosign`. */
  attestors: readonly {
    name: string;
    cosign: CosignAttestor;
    computed: readonly { path: [string, ...string[]]; program: Program<Scope> }[];
  }[];
  /** The predicate type, by name. */
  attestations: Readonly<Record<string, string>>;
  mutateDigest: boolean;
  verifyDigest: boolean;
  required: boolean;
}

interface Loaded {
  logic: KyvernoLogic & ValidatingLogic;
  settings: ImageSettings;
}

/** Only an outage follows the failure policy, so any other error refuses. */
function unlessFailure(value: Value): Value {
  if (value instanceof Failure) throw new Refusal({ message: value.message, error: value.cause });
  return value;
}

function matchesImage({ matchers, mutateDigest }: ImageSettings, image: string): boolean {
  // What the mutation matched, by its full name and with no digest, must still match when it is validated.
  const bare = image.split('@')[0] as string;
  const forms = mutateDigest && parseImage(bare) ? new Set([image, bare, describeImage(bare).reference]) : [image];
  const matches = (matcher: string | Program, ref: string): boolean =>
    typeof matcher === 'string'
      ? new RegExp(matcher, 's').test(ref)
      : unlessFailure(evaluate(matcher, { ref }, new Account())) === true;
  return matchers.length === 0 || matchers.some((matcher) => [...forms].some((ref) => matches(matcher, ref)));
}

/** What a policy's expressions see, and what their calls have found. */
class ImageScope extends KyvernoScope {
  images: Record<string, string[]> = {};
  readonly settings: ImageSettings;
  readonly fresh: boolean;
  readonly verified: Set<string> = new Set();
  /** Why an image that was asked about has no attestor. */
  readonly refused: Map<string, string> = new Map();
  /** By image and predicate type. */
  readonly statements: Map<string, Statement | undefined> = new Map();
  outage: RegistryUnavailable | undefined;

  constructor({ logic, settings }: Loaded, review: Review, covering: readonly CelException[], fresh: boolean) {
    super(logic, review, covering);
    this.settings = settings;
    this.fresh = fresh;
    current = this;
  }

  get matched(): string[] {
    return [...new Set(Object.values(this.images).flat())];
  }

  get attestations(): Record<string, string> {
    return Object.fromEntries(Object.keys(this.settings.attestations).map((name) => [name, name]));
  }

  /** Each is worked out only when it is named. */
  get attestors(): object {
    const getters = this.settings.attestors.map(({ name, cosign, computed }) => {
      const get = (): Value => {
        const filled = structuredClone(cosign) as Record<string, unknown>;
        for (const { path, program } of computed) {
          const value = evaluateNested(program, this, this.account);
          if (typeof value !== 'string') return noOverload(value);
          const parent = path.slice(0, -1).reduce((node, step) => node[step] as typeof filled, filled);
          parent[path.at(-1) as string] = value;
        }
        return { name, cosign: filled } as Value;
      };
      return [name, { enumerable: true, get }];
    });
    return Object.defineProperties({}, Object.fromEntries(getters));
  }
}

/** The functions below are given no scope. Evaluation is synchronous, so this is always the one that called. */
let current: ImageScope;

function attestorOf({
  key,
  keyless,
  certificate,
  trustedRoot,
  source,
  ctlog = {},
  annotations,
}: CosignAttestor): Attestor {
  const chain = certificate?.cert === undefined ? certificate?.certChain?.value : undefined;
  const written = keyless || chain ? undefined : key?.data || key?.kms || certificate?.cert?.value || '';
  const root = trustedRoot?.value === undefined ? undefined : JSON.parse(trustedRoot.value);
  const { identities = [] } = keyless ?? {};
  const holds = (text: string, exact?: string, pattern?: string): boolean =>
    pattern ? matchesRegExp(pattern, text) : !exact || exact === text;
  const accepts = ({ identity, issuer }: Certificate): boolean =>
    identities.some(
      (each) => holds(identity, each.subject, each.subjectRegExp) && holds(issuer, each.issuer, each.issuerRegExp),
    );
  return {
    anchor: anchorOf(written, keyless?.roots ?? chain, ctlog, root),
    accepts: identities.length > 0 ? accepts : undefined,
    annotations,
    repository: source?.repository || undefined,
  };
}

/** How many of the attestors signed it, or attested this type. */
function countFor(image: string, list: List, type?: string): Value {
  const scope = current;
  const { matched, settings, fresh, review } = scope;
  if (list.length === 0 || !(matched.includes(image) || matchesImage(settings, image))) return 0;
  if (list.some((item) => !getOwn(item as JsonObject, 'cosign')))
    return new Failure('no such overload', 'a list of attestors is needed');
  const attestors = list.map((item) => attestorOf((item as unknown as { cosign: CosignAttestor }).cosign));
  // All the object's images at once, since the expression is likely to go through them.
  const inquiry = { attestors, types: type === undefined ? [] : [type], fresh };
  const all = findingsOn(matched.includes(image) ? matched : [image], inquiry, review.reads);
  const claimsIn = (found: Findings): Claim[][] =>
    attestors.map((_, index) => found.claimsBy(index, type)).filter((claims) => claims.length > 0);
  const findings = all.get(image) as Findings;
  const vouching = claimsIn(findings);
  if (vouching.length > 0) {
    scope.verified.add(image);
    if (type !== undefined) scope.statements.set(`${image} ${type}`, vouching.at(-1)?.at(-1)?.statement?.());
  }
  if (findings.outage && vouching.length < attestors.length) scope.outage = findings.outage;
  if (findings.outage && vouching.length === 0) {
    // The expression ends here, and would never come to the other images.
    for (const [other, found] of all)
      if (!found.outage && claimsIn(found).length === 0) scope.refused.set(other, found.whyNot(0, type));
    return new Failure(findings.outage.summary);
  }
  if (vouching.length === 0) scope.refused.set(image, findings.whyNot(0, type));
  return vouching.length;
}

export function verifyImageSignatures(image: string, attestors: List): Value {
  return countFor(image, attestors);
}

export function verifyAttestationSignatures(image: string, name: string, attestors: List): Value {
  const type = getOwn(current.settings.attestations, name);
  return type === undefined ? new Failure('attestation not found in policy', name) : countFor(image, attestors, type);
}

/** The whole statement, as in Kyverno. */
export function extractPayload(image: string, name: string): Value {
  const statement = current.statements.get(`${image} ${getOwn(current.settings.attestations, name)}`);
  return (statement as Value | undefined) ?? new Failure('an attestation cannot be read before it is verified', name);
}

export function getImageData(image: string): Value {
  return getMetadata({ value: current }, image);
}

/** Undefined where an exception or a match condition leaves the request out. */
function enter(loaded: Loaded, review: Review, fresh: boolean): ImageScope | undefined {
  const covering = throwIfFault(coveringExceptions(loaded.logic, review));
  const scope = covering && new ImageScope(loaded, review, covering, fresh);
  return scope && throwIfFault(meetsConditions(loaded.logic, scope)) ? scope : undefined;
}

/** With `autogen`, it pins the template of a workload too. `load` is called on first use. */
export function imageMutation(traits: Omit<PureMutator, 'mutate'>, load: () => Loaded, autogen: boolean): PureMutator {
  const policy = once(load);
  const pin = (review: Review): KubernetesObject => {
    const { object, oldObject, kind } = review.request;
    if (!object || !enter(policy(), review, false)) return object;
    const places = placesIn(object, oldObject, containerExtractors(kind.kind));
    const matching = places.filter(({ image }) => matchesImage(policy().settings, image));
    return withDigests(object as unknown as JsonObject, matching, review.reads) as unknown as KubernetesObject;
  };
  const pinTemplate = (review: Review): KubernetesObject =>
    mutateTemplate(review.request, (request) => pin({ ...review, request }));
  return { ...traits, mutate: (request, context) => settleReview(request, context, autogen ? pinTemplate : pin) };
}

interface ValidationRun {
  scope?: ImageScope;
  first?: Violation | Fault;
}

/** The images that each policy verified. All policies of one review see the same `userInfo`. */
const verifiedIn = new WeakMap<object, Promise<ReadonlySet<string> | undefined>[]>();

export function imageValidation(traits: Omit<ValidatingPolicy, 'validate'>, load: () => Loaded): ValidatingPolicy {
  const loaded = once(load);
  return {
    ...traits,
    async validate(request, context) {
      const policy = loaded();
      const covering: string[] = [];
      const review: Review = { request, context, reads: new Reads(context), covering };
      const run = async (fresh: boolean): Promise<ValidationRun> =>
        settle(() => {
          const scope = enter(policy, review, fresh);
          return { scope, first: scope && firstFailure(policy.logic, scope) };
        });
      const isUnverified = (scope: ImageScope | undefined): boolean =>
        policy.settings.required && Boolean(scope?.matched.some((image) => !scope.verified.has(image)));
      const running = run(false).then((cached) => (cached.first || isUnverified(cached.scope) ? run(true) : cached));
      const all = remembered(verifiedIn, request.userInfo, (): Promise<ReadonlySet<string> | undefined>[] => []);
      all.push(
        running.then(
          ({ scope }) => scope?.verified,
          () => undefined,
        ),
      );

      const { scope, first } = await running;
      const [exception] = covering;
      if (!scope && exception !== undefined && review.context.excuse) {
        review.context.excuse(exception);
        return UNASKED;
      }
      if (!scope) return [];
      if (first || !isUnverified(scope)) return violationsOf(first, scope);
      // `required` is met by any policy's check, so the others get to start and to finish.
      await new Promise((resolve) => setImmediate(resolve));
      const verified = await Promise.all(all);
      return violationsOf(
        scope.matched.filter((image) => !verified.some((set) => set?.has(image))),
        scope,
      );
    },
  };
}

function firstFailure(logic: ValidatingLogic, scope: ImageScope): Violation | Fault | undefined {
  const { settings, review } = scope;
  const { object, oldObject, kind } = review.request;
  const lists = CONTAINER_LISTS.flatMap((list) =>
    containerExtractors(kind.kind, [list]).map(
      (extractor) => [list, placesIn(object ?? oldObject, oldObject, [extractor])] as const,
    ),
  );
  const extracted = settings.extractors.map(({ name, program }): [string, string[]] => {
    const value = unlessFailure(evaluate(program, scope, scope.account));
    if (isList(value) && value.every((item) => typeof item === 'string')) return [name, value as string[]];
    throw new Refusal({ message: `the images "${name}" are not a list of texts` });
  });
  const all = [
    ...lists.map(([list, places]): [string, string[]] => [list, places.map(({ image }) => image)]),
    ...extracted,
  ];
  scope.images = Object.fromEntries(
    all.map(([name, images]) => [name, images.filter((image) => matchesImage(settings, image))]),
  );
  if (scope.matched.length > MAX_IMAGES) return { message: TOO_MANY };

  const places = lists.flatMap(([, some]) => some);
  const isMissed = settings.mutateDigest && review.context.mutationMissed;
  // The mutation leaves an unchanged image alone, since pinning it would restart its container.
  const needsDigest = (image: string): boolean => {
    const own = places.filter((place) => place.image === image);
    return own.length === 0 || (!isMissed && own.some(({ unchanged }) => !unchanged));
  };
  const [first] = judge(logic, scope);
  const bare = settings.verifyDigest && scope.matched.find((image) => !image.includes('@') && needsDigest(image));
  // Where the tag could not be resolved, the validation has the better message.
  if (bare && !first) return { message: `image ${bare} does not have a digest` };
  const [fault] = annotate(scope);
  return first ?? fault;
}

/** `found` is the first validation that failed, or else the images that nothing verified. */
function violationsOf(
  found: Violation | Fault | string[] | undefined,
  { refused, verified, outage, settings }: ImageScope,
): Violation[] {
  const reasons = [...refused].filter(([image]) => !verified.has(image)).map(([image, why]) => `image ${image} ${why}`);
  if (Array.isArray(found)) {
    const unchecked = 'is not verified: no policy performed a signature or attestation check on it';
    if (outage && found.length > 0 && !found.some((image) => refused.has(image))) throw outage;
    return found.map((image) => ({ image, message: `image ${image} ${refused.get(image) ?? unchecked}` }));
  }
  if (!found) return [];
  // An outage, which the failure policy may let pass, excuses no image that is known to have failed.
  const isCertain = settings.required && reasons.length > 0;
  if (!isCertain && outage) throw outage;
  if (!(found instanceof Fault))
    return [{ message: reasons.length > 0 ? `${found.message} (${reasons.join('; ')})` : found.message }];
  return [isCertain ? { message: reasons.join('; ') } : found.toViolation(403, 'Forbidden')];
}
