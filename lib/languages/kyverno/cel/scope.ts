// What the expressions of Kyverno's CEL kinds see, and the PolicyExceptions that are tried before them.

import type { ResourceType } from '../../../kubernetes/resources.ts';
import { Boxed } from '../../cel/values.ts';
import { Fault } from '../../native/faults.ts';
import type { Logic } from '../../native/scope.ts';
import { Scope } from '../../native/scope.ts';
import { type Annotation, evaluateAnnotations, meetsConditions, publishAnnotations } from '../../native/steps.ts';
import type { Review } from '../review.ts';
import { isValid, noteExceptions, type Validity } from '../review.ts';
import type { Template } from '../variables.ts';

export interface CelException extends Validity {
  /** Its match conditions. */
  logic: KyvernoLogic;
  /** With any of these, the policy still runs, and reads them. */
  images: readonly string[];
  allowedValues: readonly string[];
}

export interface KyvernoLogic extends Logic {
  /** The kinds that `resource` may read. */
  types: readonly ResourceType[];
  /** A namespaced policy's own namespace. */
  home?: string;
  exceptions: readonly CelException[];
  /** The GlobalContextEntries that it reads. */
  globals?: ReadonlyMap<string, Template>;
}

export class KyvernoScope extends Scope {
  readonly review: Review;
  readonly logic: KyvernoLogic;
  readonly exceptions: { allowedImages: readonly string[]; allowedValues: readonly string[] };

  constructor(logic: KyvernoLogic, review: Review, covering: readonly CelException[]) {
    super(logic, review.request, null, review.reads);
    this.review = review;
    this.logic = logic;
    this.exceptions = {
      allowedImages: covering.flatMap(({ images }) => images),
      allowedValues: covering.flatMap(({ allowedValues }) => allowedValues),
    };
  }
}

/** The value of a name such as `resource` or `time`, through which a library's functions reach the review. */
export class Handle extends Boxed<KyvernoScope> {
  readonly type: string;

  constructor(type: string, scope: KyvernoScope) {
    super(scope);
    this.type = type;
  }
}

/** Those that only add to `exceptions`. Undefined where one takes the whole policy away. */
export function coveringExceptions(
  { exceptions, failurePolicy }: KyvernoLogic,
  review: Review,
): CelException[] | Fault | undefined {
  const covering: CelException[] = [];
  let fault: Fault | undefined;
  for (const exception of exceptions.filter((each) => isValid(each, review))) {
    const meets = meetsConditions(exception.logic, new KyvernoScope(exception.logic, review, []));
    if (meets === true) covering.push(exception);
    else if (meets && failurePolicy === 'Fail') fault ??= meets;
  }
  noteExceptions(covering, review);
  return covering.some(({ images, allowedValues }) => images.length + allowedValues.length === 0)
    ? undefined
    : (fault ?? covering);
}

/** Publishes the audit annotations that can be worked out, and gives the faults of the others. */
export function annotate(scope: KyvernoScope): Fault[] {
  const found = evaluateAnnotations(scope.logic, scope);
  const annotations = found.filter((each): each is Annotation => !(each instanceof Fault));
  publishAnnotations(annotations, scope.review.context);
  return found.filter((each) => each instanceof Fault);
}
