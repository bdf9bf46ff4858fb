// The fourth function, with its queue, schedules, bucket, role and alarms. A project that has no use for it gets none.

import { BUCKET_VARIABLE, QUEUE_VARIABLE } from '../../../functions/reconcile-aws.ts';
import { PROGRESS_PREFIX } from '../../../lib/background/scheduled-scan.ts';
import { UserError } from '../../input/diagnostics.ts';
import { backgroundClusters } from '../../project/background.ts';
import { BACKGROUND_DEFAULTS } from '../../project/background-schema.ts';
import { callsIn } from '../../project/needs.ts';
import { FUNCTIONS, type Project } from '../../project/project.ts';
import { allow } from '../../project/state/secret.ts';
import { type Alarm, lambdaMetric, metricOf, ownMetric, toResources } from './alarms.ts';
import { roleLogicalId, roleOutput, roleResources } from './roles.ts';
import type { Serverless } from './serverless.ts';
import { attribute, type Resources, ref } from './template.ts';

export const RECONCILE = 'reconcile';

const QUEUE = 'ReconcileQueue';
const DEAD_LETTERS = 'ReconcileDeadLetters';
const BUCKET = 'ScanBucket';
const TIMEOUT_SECONDS = 300;
/** A hint is sent while its request is still being admitted, so it waits for the write. */
const DELAY_SECONDS = 3;
const HOUR = 3600;
/** The function shares the account's concurrency with admission, and a new account may have only ten. */
const MAX_CONCURRENCY = 3;

/** Adds the function to the service of the home region. serverless.yml may list it too, to give it settings such as its memory. */
export function configureReconcile(project: Project, serverless: Serverless, isHome: boolean): void {
  const { service } = serverless;
  const stage = serverless.getProvider('aws').getStage();
  const { written, scanned, any } = backgroundClusters(project);
  const { functions } = service;
  if (!any || !isHome) {
    if (functions[RECONCILE]?.handler === `${RECONCILE}.handler`) delete functions[RECONCILE];
    return;
  }
  const { background, endpoint } = project.fleet.value;
  const { repairMinutes, scanHours = 0 } = { ...BACKGROUND_DEFAULTS, ...background };
  const schedule = (task: string, count: number, unit: string): object => ({
    schedule: { rate: [`rate(${count} ${unit}${count === 1 ? '' : 's'})`], input: { schedule: task } },
  });
  const given = functions[RECONCILE];
  const role = given?.role ?? roleLogicalId(RECONCILE);
  if (FUNCTIONS.some((name) => functions[name]?.role === role))
    throw new UserError('the reconcile function shares its role with an admission function', 'give it one of its own');
  const queue = { [QUEUE_VARIABLE]: ref(QUEUE) };
  functions[RECONCILE] = {
    name: `${service.service}-${stage}-${RECONCILE}`,
    ...(endpoint?.vpc && { vpc: endpoint.vpc }),
    ...given,
    handler: `${RECONCILE}.handler`,
    timeout: TIMEOUT_SECONDS,
    role,
    environment: { ...given?.environment, ...queue, ...(scanned.length > 0 && { [BUCKET_VARIABLE]: ref(BUCKET) }) },
    events: [
      ...(written.length > 0 ? [schedule('generate', repairMinutes, 'minute')] : []),
      ...(scanned.length > 0 ? [schedule('scan', scanHours, 'hour')] : []),
      {
        sqs: {
          arn: attribute(QUEUE, 'Arn'),
          batchSize: 1,
          maximumConcurrency: MAX_CONCURRENCY,
          functionResponseType: 'ReportBatchItemFailures',
        },
      },
    ],
  };
  const { validate } = functions;
  if (validate && written.length > 0) validate.environment = { ...validate.environment, ...queue };
}

/** After the other functions have their roles. */
export function addReconcileResources(project: Project, serverless: Serverless): void {
  const { written, scanned, any } = backgroundClusters(project);
  if (!any) return;
  const { naming } = serverless.getProvider('aws');
  const { provider, functions } = serverless.service;
  const { Resources, Outputs } = provider.compiledCloudFormationTemplate;
  const logicalId = naming.getLambdaLogicalId(RECONCILE);
  const role = roleLogicalId(RECONCILE);
  const { role: given, vpc } = functions[RECONCILE] ?? {};
  if (given === role) {
    const own = { name: RECONCILE, logGroupLogicalId: naming.getLogGroupLogicalId(RECONCILE) } as const;
    Object.assign(Resources, roleResources(rightsOf(project), own, Boolean(vpc)));
    Object.assign(Outputs, roleOutput(RECONCILE, 'signs in to EKS'));
  }
  Object.assign(
    Resources,
    queueResources(),
    alarmResources(project, logicalId),
    scanned.length > 0 && bucketResources(project),
  );
  if (scanned.length > 0) Outputs[BUCKET] = { Description: 'Where scheduled scans are stored', Value: ref(BUCKET) };
  Outputs[DEAD_LETTERS] = { Description: 'The jobs that failed three times', Value: ref(DEAD_LETTERS) };

  const policies = Resources[roleLogicalId('validate')]?.Properties.Policies as object[] | undefined;
  const Statement = [allow('sqs:SendMessage', [attribute(QUEUE, 'Arn')])];
  if (written.length > 0) policies?.push({ PolicyName: 'hints', PolicyDocument: { Version: '2012-10-17', Statement } });
}

function rightsOf(project: Project): object[] {
  const { written, scanned } = backgroundClusters(project);
  const verbs = 'SendMessage ReceiveMessage DeleteMessage ChangeMessageVisibility GetQueueAttributes'.split(' ');
  const onQueue = verbs.map((verb) => `sqs:${verb}`);
  const objects = { 'Fn::Sub': `\${${BUCKET}.Arn}/*` };
  const forScans = [
    ...['s3:GetObject', 's3:PutObject'].map((action) => allow(action, [objects])),
    // Without it, a key that is missing looks like one that is forbidden.
    allow('s3:ListBucket', [attribute(BUCKET, 'Arn')]),
    ...scanned.flatMap(({ name }) => project.states.get(name)?.iamStatements ?? []),
    ...project.registries.iamStatements(callsIn(project, ['mutate', 'validate'])),
  ];
  return [
    allow(onQueue, [attribute(QUEUE, 'Arn')]),
    ...written.flatMap(({ name }) => project.states.get(name)?.writer?.iamStatements ?? []),
    ...(scanned.length > 0 ? forScans : []),
  ];
}

function queueResources(): Resources {
  const common = { FifoQueue: true, SqsManagedSseEnabled: true };
  return {
    [DEAD_LETTERS]: { Type: 'AWS::SQS::Queue', Properties: { ...common, MessageRetentionPeriod: 4 * 24 * HOUR } },
    [QUEUE]: {
      Type: 'AWS::SQS::Queue',
      Properties: {
        ...common,
        DelaySeconds: DELAY_SECONDS,
        VisibilityTimeout: TIMEOUT_SECONDS + 30,
        MessageRetentionPeriod: 2 * HOUR,
        RedrivePolicy: { deadLetterTargetArn: attribute(DEAD_LETTERS, 'Arn'), maxReceiveCount: 3 },
      },
    },
  };
}

function bucketResources({ fleet }: Project): Resources {
  const { keepScansDays } = { ...BACKGROUND_DEFAULTS, ...fleet.value.background };
  const expiry = (Prefix: string, ExpirationInDays: number): object => ({
    Prefix,
    ExpirationInDays,
    Status: 'Enabled',
  });
  const blocks = ['BlockPublicAcls', 'BlockPublicPolicy', 'IgnorePublicAcls', 'RestrictPublicBuckets'];
  const bucket = {
    Type: 'AWS::S3::Bucket',
    // An auditor's evidence outlives the stack.
    DeletionPolicy: 'Retain',
    UpdateReplacePolicy: 'Retain',
    Properties: {
      PublicAccessBlockConfiguration: Object.fromEntries(blocks.map((block) => [block, true])),
      LifecycleConfiguration: { Rules: [expiry('scans/', keepScansDays), expiry(PROGRESS_PREFIX, 1)] },
    },
  };
  return { [BUCKET]: bucket };
}

function alarmResources({ fleet }: Project, logicalId: string): Resources {
  const { repairMinutes, scanHours = 0 } = { ...BACKGROUND_DEFAULTS, ...fleet.value.background };
  // Long enough to hold one run, so that a lasting fault is one alarm and not many.
  const spanning = (seconds: number): { periodSeconds: number; breaches: [number, number] } => ({
    periodSeconds: 900,
    breaches: [1, Math.min(96, Math.ceil(seconds / 900) + 1)],
  });
  const queue = attribute(DEAD_LETTERS, 'QueueName');
  const alarms: Record<string, Alarm> = {
    DeadLetters: {
      description: 'A cluster could not be reconciled or scanned in three tries',
      metric: metricOf('AWS/SQS', 'ApproximateNumberOfMessagesVisible', 'QueueName', queue),
      statistic: 'Maximum',
      periodSeconds: 300,
    },
    Errors: {
      description: 'The reconcile function crashes or times out',
      metric: lambdaMetric('Errors', logicalId),
    },
    PolicyErrors: {
      description: 'An object could not be generated, or a scan is incomplete',
      metric: ownMetric('PolicyErrors', logicalId),
      ...spanning(repairMinutes * 60),
    },
    ...(scanHours > 0 && {
      Drift: {
        description: "A cluster's webhook configurations are deleted or stale: run pratique status",
        metric: ownMetric('Drift', logicalId),
        ...spanning(scanHours * HOUR),
      },
    }),
  };
  return toResources('Reconcile', alarms, fleet.value.endpoint?.alarmTopicArn);
}
