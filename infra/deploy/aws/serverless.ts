// The part of the Serverless plugin interface that we use, which is the same in osls and in Serverless 4.

import type { Template } from './template.ts';

export interface FunctionSettings {
  /** In AWS. */
  name?: string;
  handler?: string;
  timeout?: number;
  environment?: Record<string, unknown>;
  role?: string;
  vpc?: { subnetIds?: unknown };
  events?: object[];
  package?: { artifact?: string; individually?: boolean };
}

export interface Naming {
  getStackName(): string;
  getLambdaLogicalId(name: string): string;
  getLogGroupLogicalId(name: string): string;
  getCompiledTemplateS3Suffix(): string;
}

export interface AwsProvider {
  naming: Naming;
  getRegion(): string;
  getStage(): string;
  getServerlessDeploymentBucketName(): Promise<string>;
  /** Only in osls: the settings of its own AWS clients, with the credentials that it has chosen. */
  getAwsSdkV3Config?(): Promise<object>;
}

/** Also by their short names. Every plugin shares this object. */
export type CliOptions = Partial<Record<'stage' | 's' | 'region' | 'r' | 'timestamp' | 'function', string>>;

export interface Serverless {
  processedInput: { commands: string[] };
  serviceDir: string;
  service: {
    service: string;
    custom?: { pratique?: { project?: string } };
    package: { individually?: boolean };
    functions: Record<string, FunctionSettings | undefined>;
    provider: {
      stage: string;
      profile?: string;
      stackName?: string;
      deploymentBucketObject?: { maxPreviousDeploymentArtifacts?: number };
      vpc?: { subnetIds?: unknown };
      httpApi?: { disableDefaultEndpoint?: boolean };
      compiledCloudFormationTemplate: Template;
    };
  };
  classes: { Error: new (message: string) => Error };
  pluginManager: { plugins: { gatheredData?: { outputs?: { OutputKey: string; OutputValue?: string }[] } }[] };
  /** Only while the plugins are being made. */
  extendConfiguration(path: string[], value: unknown): void;
  getProvider(name: 'aws'): AwsProvider;
  addServiceOutputSection(title: string, lines: string | string[]): void;
}

export interface PluginTools {
  writeText(text: string): void;
  log: { warning(message: string): void };
}
