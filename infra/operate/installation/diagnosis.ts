export type Subject =
  | 'configuration'
  | 'reader'
  | 'certificate'
  | 'build'
  | 'credential'
  | 'probe'
  | 'rollout'
  | 'relay'
  | 'region'
  | 'generation';

/** `skip` is for what cannot be seen from here. Every failure and warning names its fix. */
export type Diagnosis = { subject: Subject; message: string } & (
  | { status: 'ok' | 'skip'; fix?: string }
  | { status: 'warn' | 'fail'; fix: string }
);

export function ok(subject: Subject, message: string): Diagnosis {
  return { subject, status: 'ok', message };
}

export function skip(subject: Subject, message: string, fix?: string): Diagnosis {
  return { subject, status: 'skip', message, fix };
}

export function warn(subject: Subject, message: string, fix: string): Diagnosis {
  return { subject, status: 'warn', message, fix };
}

export function fail(subject: Subject, message: string, fix: string): Diagnosis {
  return { subject, status: 'fail', message, fix };
}

export function isFailure({ status }: Diagnosis): boolean {
  return status === 'fail';
}

export function isHealthy(checks: readonly Diagnosis[]): boolean {
  return !checks.some(isFailure);
}
