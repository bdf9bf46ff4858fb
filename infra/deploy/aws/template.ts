import type { FunctionName } from '../../project/project.ts';

export interface Resource {
  Type: string;
  Properties: Record<string, unknown>;
  DependsOn?: string | string[];
}

export type Resources = Record<string, Resource>;

export interface Template {
  Resources: Resources;
  Outputs: Record<string, object>;
  /** What a later deploy must know of this one. */
  Metadata?: {
    Pratique?: { clusters?: string[]; regions?: string[]; build?: string; previous?: string; outgrewUrl?: true };
    [key: string]: unknown;
  };
}

/** A function as Serverless has named it. */
export interface StackFunction {
  name: FunctionName;
  logicalId: string;
  logGroupLogicalId: string;
}

// Serverless's own logical ids.
export const API = 'HttpApi';
export const STAGE = 'HttpApiStage';

export function ref(logicalId: string): object {
  return { Ref: logicalId };
}

export function attribute(logicalId: string, name: string): object {
  return { 'Fn::GetAtt': [logicalId, name] };
}

export function capitalize(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1);
}

/** A reference already orders two resources, and template linters refuse a DependsOn that repeats one. */
export function dropRedundantDependencies(resources: Resources): void {
  for (const resource of Object.values(resources)) {
    const properties = JSON.stringify(resource.Properties ?? {});
    const isReferenced = (id: string): boolean =>
      properties.includes(`"Ref":"${id}"`) || properties.includes(`"Fn::GetAtt":["${id}"`);
    const needed = [resource.DependsOn ?? []].flat().filter((id) => !isReferenced(id));
    if (needed.length > 0) resource.DependsOn = needed;
    else delete resource.DependsOn;
  }
}
