import { timeoutSecondsOf } from '../../../lib/fleet/definition.ts';
import { type Counter, METRIC_DIMENSION, METRIC_NAMESPACE } from '../../../lib/fleet/metrics.ts';
import type { FleetFile } from '../../project/fleet-schema.ts';
import { API, capitalize, type Resource, type Resources, ref, type StackFunction } from './template.ts';

export interface Alarm {
  description: string;
  metric: object;
  statistic?: 'Sum' | 'Maximum';
  threshold?: number;
  /** How many periods, of how many, must reach the threshold. */
  breaches?: [number, number];
  periodSeconds?: number;
}

export function metricOf(Namespace: string, MetricName: string, Name: string, Value: object): object {
  return { Namespace, MetricName, Dimensions: [{ Name, Value }] };
}

const apiMetric = (name: string): object => metricOf('AWS/ApiGateway', name, 'ApiId', ref(API));
export const lambdaMetric = (name: string, id: string): object => metricOf('AWS/Lambda', name, 'FunctionName', ref(id));
export const ownMetric = (name: Counter, id: string): object =>
  metricOf(METRIC_NAMESPACE, name, METRIC_DIMENSION, ref(id));

export function alarmResources({ clusters, endpoint }: FleetFile, functions: readonly StackFunction[]): Resources {
  const shortestTimeoutMs = 1000 * Math.min(10, ...clusters.map(timeoutSecondsOf));
  const alarms: Record<string, Alarm> = {
    ApiErrors: {
      description: 'The endpoint answers 5xx, so each cluster applies its failurePolicy',
      metric: apiMetric('5xx'),
    },
    ApiRejections: {
      description: 'Calls are throttled, or carry a wrong credential',
      metric: apiMetric('4xx'),
      threshold: 10,
      breaches: [3, 5],
    },
    ApiLatency: {
      description: 'Answers take more than half of the time that clusters wait',
      metric: apiMetric('Latency'),
      statistic: 'Maximum',
      threshold: shortestTimeoutMs / 2,
      breaches: [3, 5],
    },
  };
  for (const { name, logicalId } of functions) {
    const prefix = capitalize(name);
    alarms[`${prefix}Errors`] = {
      description: `The ${name} function crashes or times out`,
      metric: lambdaMetric('Errors', logicalId),
    };
    alarms[`${prefix}Throttles`] = {
      description: `Lambda throttles the ${name} function`,
      metric: lambdaMetric('Throttles', logicalId),
    };
    alarms[`${prefix}PolicyErrors`] = {
      description: `Policies of the ${name} function fail to evaluate`,
      metric: ownMetric('PolicyErrors', logicalId),
      breaches: [3, 5],
    };
    if (name === 'authorize') continue;
    // Drift is normal between a deploy and the apply that follows it, so only lasting drift counts.
    alarms[`${prefix}Drift`] = {
      description: 'A cluster has stale webhook configurations: run pratique doctor',
      metric: ownMetric('Drift', logicalId),
      periodSeconds: 900,
      breaches: [3, 4],
    };
  }
  return toResources('', alarms, endpoint?.alarmTopicArn);
}

/** `prefix` starts each logical id. */
export function toResources(prefix: string, alarms: Record<string, Alarm>, topicArn: string | undefined): Resources {
  return Object.fromEntries(
    Object.entries(alarms).map(([id, each]) => [`${prefix}${id}Alarm`, toResource(each, topicArn)]),
  );
}

function toResource(alarm: Alarm, topicArn: string | undefined): Resource {
  const { description, metric, statistic = 'Sum', threshold = 1, breaches = [1, 1], periodSeconds = 60 } = alarm;
  return {
    Type: 'AWS::CloudWatch::Alarm',
    Properties: {
      AlarmDescription: description,
      ...metric,
      Statistic: statistic,
      Period: periodSeconds,
      DatapointsToAlarm: breaches[0],
      EvaluationPeriods: breaches[1],
      Threshold: threshold,
      ComparisonOperator: 'GreaterThanOrEqualToThreshold',
      TreatMissingData: 'notBreaching',
      ...(topicArn && { AlarmActions: [topicArn], OKActions: [topicArn] }),
    },
  };
}
