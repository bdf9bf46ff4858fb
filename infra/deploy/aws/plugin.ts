import { mkdirSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { REGIONS_VARIABLE } from '../../../functions/secrets.ts';
import { formatDiagnostic, UserError } from '../../input/diagnostics.ts';
import { RUN_PASSES, unattendedNote } from '../../project/background.ts';
import { namedDeparting, possiblyDeparting } from '../../project/departing-clusters.ts';
import type { FleetFile, Region, Stage } from '../../project/fleet-schema.ts';
import { loadProject } from '../../project/load.ts';
import { inStage } from '../../project/narrow.ts';
import { FUNCTIONS, type Project } from '../../project/project.ts';
import { buildIdOf } from '../../project/project-module.ts';
import { findRegion, regionsOf } from '../../project/regions.ts';
import { firstFew } from '../../terminal/words.ts';
import { buildProject } from '../builds/build.ts';
import type { Deployment } from '../builds/deployment.ts';
import { deploy } from '../builds/deployment.ts';
import { accessOf } from '../builds/files.ts';
import { waitingNotes } from '../builds/notes.ts';
import { rolloutFacts } from '../builds/rollout-facts.ts';
import { alarmResources } from './alarms.ts';
import { deploymentOf, functionZip, zipOf } from './artifacts.ts';
import { dashboardResource } from './dashboard.ts';
import { codeKeyOf, describeStack, readStack } from './deployed-stack.ts';
import { domainOutputs, domainResources, outgrewDefaultUrl } from './domain.ts';
import { nextSteps } from './next-steps.ts';
import { addReconcileResources, configureReconcile, RECONCILE } from './reconcile.ts';
import { eksOutputs, roleLogicalId, roleResources, useOwnReplicas } from './roles.ts';
import { prepareRollback } from './rollback.ts';
import { routesOf, throttleRoutes } from './routes.ts';
import type { CliOptions, FunctionSettings, PluginTools, Serverless } from './serverless.ts';
import { chooseStage, type StageChoice } from './stage-choice.ts';
import type { Template } from './template.ts';
import { dropRedundantDependencies, type StackFunction } from './template.ts';

/** Serverless keeps five, so a few failed rollouts would push out the one to go back to. */
const KEPT_DEPLOYMENTS = 50;

const UPGRADE_NOTE =
  'the stack was deployed by an earlier release, or its zips are gone, so its layouts are not known: run "pratique apply" for its clusters before you edit a policy.';

const DEFAULT_URL_NOTE = `API Gateway's own URL stays on beside the domain. Set "keepDefaultUrl: false" under "endpoint" once no cluster calls it.`;

/** A project narrowed to the stage that is being deployed. */
interface StageProject extends Project {
  stage: Stage;
  /** Where the stage has `regions`. */
  region?: Region;
  isHome: boolean;
  outgrewUrl: boolean;
  deployment: Deployment;
  reconcile?: string;
  /** Of the clusters that do not get the build at once. */
  notes: string[];
}

/** Bundles the handlers, and adds to the stack all that follows from the fleet file. */
export default class PratiquePlugin {
  readonly hooks: Record<string, () => Promise<void>>;
  readonly commands = {
    'pratique-stack': {
      usage: 'Print as JSON what "pratique rollout" needs to know of the stack',
      lifecycleEvents: ['print'],
    },
  };
  readonly #serverless: Serverless;
  readonly #tools: PluginTools;
  readonly #projectDir: string;
  readonly #choice: StageChoice;
  #loading: Promise<StageProject> | undefined;

  constructor(serverless: Serverless, options: CliOptions, tools: PluginTools) {
    const { serviceDir, service } = serverless;
    this.#serverless = serverless;
    this.#tools = tools;
    this.#projectDir = resolve(serviceDir, service.custom?.pratique?.project ?? '.');
    this.#choice = chooseStage(this.#projectDir, serverless, options);
    // `remove` and `rollback` never load the project, so that they work when it is broken.
    this.hooks = {
      initialize: () => this.#asServerless(() => this.#choice.useStack()),
      'before:package:initialize': this.#step((project) => this.#configure(project)),
      'before:package:createDeploymentArtifacts': this.#step((project) => this.#package(project)),
      'before:deploy:function:initialize': () => this.#asServerless(async () => refuseOneFunction(options)),
      'before:rollback:function:rollback': () => this.#asServerless(async () => refuseOneFunction(options)),
      'before:rollback:rollback': () => this.#asServerless(() => this.#prepareRollback(options)),
      'before:package:finalize': this.#step((project) => this.#completeStack(project)),
      'before:deploy:deploy': () => this.#asServerless(() => this.#refuseOutdatedPackage()),
      'after:deploy:deploy': this.#step((project) => this.#announce(project)),
      'pratique-stack:print': () => this.#asServerless(() => this.#printStack()),
    };
  }

  #step(action: (project: StageProject) => void | Promise<void>): () => Promise<void> {
    return () =>
      this.#asServerless(async () => {
        this.#loading ??= this.#load();
        await action(await this.#loading);
      });
  }

  /** Serverless prints a stack trace for any error but its own. */
  #asServerless(action: () => Promise<void>): Promise<void> {
    return action().catch((error: unknown) => {
      throw error instanceof UserError ? new this.#serverless.classes.Error(error.message) : error;
    });
  }

  async #load(): Promise<StageProject> {
    const whole = await loadProject(this.#projectDir);
    const stage = this.#choice.stageIn(whole.fleet.value);
    const { template, before } = await this.#readDeployed();
    const departing = namedDeparting() ?? this.#earlierDeparting(whole.fleet.value, stage, template);
    const region = stage.regions && findRegion(stage, this.#serverless.getProvider('aws').getRegion());
    const isHome = region?.name === regionsOf(stage)[0]?.name;
    const project = inStage(whole, stage, departing, region);
    const { build, reconcile } = await buildProject(project, buildIdOf(whole));
    const facts = rolloutFacts();
    const deployment = deploy(before, build, facts);
    const notes = waitingNotes(before, deployment, facts);
    if (!before && template) notes.push(UPGRADE_NOTE);
    const outgrewUrl = outgrewDefaultUrl(project.fleet.value.endpoint ?? {}, template);
    if (outgrewUrl) notes.push(DEFAULT_URL_NOTE);
    return {
      ...project,
      stage,
      region,
      isHome,
      outgrewUrl,
      deployment,
      reconcile: isHome ? reconcile : undefined,
      notes,
    };
  }

  /** `template` is undefined where no functions are deployed. */
  async #readDeployed(): Promise<{ template?: Partial<Template>; before?: Deployment }> {
    const provider = this.#serverless.getProvider('aws');
    try {
      const { template } = (await readStack(provider)) ?? {};
      return codeKeyOf(provider, template, 'validate')
        ? { template, before: await deploymentOf(provider, template) }
        : {};
    } catch (error) {
      if (!(error instanceof UserError) || this.#serverless.processedInput.commands[0] !== 'package') throw error;
      this.#tools.log.warning(`${error.diagnostics[0]?.message}. The package is fit only for a new stack.`);
      return {};
    }
  }

  /** A deploy cannot see the clusters, so it goes on serving each one that has moved to another stage. */
  #earlierDeparting(fleet: FleetFile, stage: Stage, template: Partial<Template> | undefined): string[] {
    const served = template ? template.Metadata?.Pratique?.clusters : [];
    const departing = possiblyDeparting(fleet, stage, served).map(({ name }) => name);
    if (departing.length > 0) {
      this.#tools.log.warning(
        `stage "${stage.name}" goes on serving ${firstFew(departing)}, until "pratique rollout" finds that they have moved`,
      );
    }
    return departing;
  }

  async #prepareRollback(options: CliOptions): Promise<void> {
    if (!options.timestamp) return;
    const { timestamp, warnings } = await prepareRollback(this.#serverless.getProvider('aws'), options.timestamp);
    options.timestamp = timestamp;
    for (const warning of warnings) this.#tools.log.warning(warning);
  }

  async #printStack(): Promise<void> {
    const provider = this.#serverless.getProvider('aws');
    const { functions, provider: settings } = this.#serverless.service;
    const { env } = process;
    // As Serverless chooses its own.
    const isInEnvironment = env.AWS_PROFILE || env.AWS_ACCESS_KEY_ID;
    const profile =
      env[`AWS_${provider.getStage().toUpperCase()}_PROFILE`] ?? (isInEnvironment ? undefined : settings.profile);
    const place = { region: provider.getRegion(), profile, functions: FUNCTIONS.map((name) => functions[name]?.name) };
    this.#tools.writeText(JSON.stringify({ ...(await describeStack(provider)), ...place }));
  }

  #function(name: string): FunctionSettings {
    const settings = this.#serverless.service.functions[name];
    if (!settings)
      throw new UserError(`serverless.yml has no function "${name}"`, `add it, with "handler: ${name}.handler"`);
    return settings;
  }

  #configure(project: StageProject): void {
    for (const warning of project.warnings) this.#tools.log.warning(formatDiagnostic(warning));
    const { endpoint = {} } = project.fleet.value;
    for (const name of FUNCTIONS) {
      const settings = this.#function(name);
      settings.events = routesOf(name).map((httpApi) => ({ httpApi }));
      settings.role ??= roleLogicalId(name);
      if (endpoint.vpc && accessOf(project.deployment, name).callsPrivateHosts) settings.vpc = endpoint.vpc;
    }
    configureReconcile(project, this.#serverless, project.isHome);
    const regions = String(regionsOf(project.stage).map(({ name }) => name));
    for (const name of regions ? [...FUNCTIONS, RECONCILE] : []) {
      const settings = this.#serverless.service.functions[name];
      if (settings) settings.environment = { ...settings.environment, [REGIONS_VARIABLE]: regions };
    }
    const note = unattendedNote(project);
    if (note) this.#tools.log.warning(`${note}: ${RUN_PASSES}`);
    // API Gateway's own URL would be a way around mutual TLS and the domain's settings.
    const { provider } = this.#serverless.service;
    if (endpoint.domain && !endpoint.keepDefaultUrl && !project.outgrewUrl)
      provider.httpApi = { ...provider.httpApi, disableDefaultEndpoint: true };
    provider.deploymentBucketObject = {
      maxPreviousDeploymentArtifacts: KEPT_DEPLOYMENTS,
      ...provider.deploymentBucketObject,
    };
  }

  #package({ deployment, reconcile }: StageProject): void {
    const folder = join(this.#serverless.serviceDir, '.serverless');
    mkdirSync(folder, { recursive: true });
    const zips = FUNCTIONS.map((name): [string, Uint8Array] => [name, functionZip(deployment, name)]);
    if (reconcile) zips.push([RECONCILE, zipOf({ [`${RECONCILE}.mjs`]: reconcile })]);
    for (const [name, zip] of zips) {
      const artifact = join(folder, `${name}.zip`);
      writeFileSync(artifact, zip);
      this.#function(name).package = { artifact };
    }
  }

  #completeStack(project: StageProject): void {
    const { naming } = this.#serverless.getProvider('aws');
    const { provider } = this.#serverless.service;
    const template = provider.compiledCloudFormationTemplate;
    const { Resources, Outputs } = template;
    const { endpoint = {}, stages, clusters } = project.fleet.value;
    const { newest, previous } = project.deployment;
    const regions = project.region && regionsOf(project.stage).map(({ name }) => name);
    const served = stages?.length ? clusters.map(({ name }) => name) : undefined;
    const outgrewUrl = project.outgrewUrl || undefined;
    const Pratique = { clusters: served, regions, build: newest.id, previous, outgrewUrl };
    template.Metadata = { ...template.Metadata, Pratique };
    const functions = FUNCTIONS.map(
      (name): StackFunction => ({
        name,
        logicalId: naming.getLambdaLogicalId(name),
        logGroupLogicalId: naming.getLogGroupLogicalId(name),
      }),
    );
    for (const stackFunction of functions) {
      const { role, vpc } = this.#function(stackFunction.name);
      if (role !== roleLogicalId(stackFunction.name)) continue;
      Object.assign(
        Resources,
        roleResources(
          accessOf(project.deployment, stackFunction.name).iamStatements,
          stackFunction,
          Boolean(vpc && (vpc.subnetIds ?? provider.vpc?.subnetIds)),
        ),
      );
      Object.assign(Outputs, eksOutputs(project, stackFunction.name));
    }
    Object.assign(
      Resources,
      domainResources(endpoint, project.region),
      alarmResources(project.fleet.value, functions),
      {
        Dashboard: dashboardResource(functions),
      },
    );
    Object.assign(Outputs, domainOutputs(endpoint));
    if (project.isHome) addReconcileResources(project, this.#serverless);
    if (regions) useOwnReplicas(Resources, this.#serverless.getProvider('aws').getRegion(), regions);
    const sharing = throttleRoutes(Resources, project.fleet.value);
    if (sharing.length > 0)
      this.#tools.log.warning(
        `the API has no routes left for ${firstFew(sharing)}, which share the throttle that anyone can spend`,
      );
    dropRedundantDependencies(Resources);
  }

  /** A package that was made before the stack's last deploy does not know the layouts of that one. */
  async #refuseOutdatedPackage(): Promise<void> {
    const running = (await readStack(this.#serverless.getProvider('aws')))?.template.Metadata?.Pratique?.build;
    const { build, previous } =
      this.#serverless.service.provider.compiledCloudFormationTemplate.Metadata?.Pratique ?? {};
    if (running && running !== build && running !== previous)
      throw new UserError(
        `this package was not made over build ${running}, which the stack runs now`,
        'package it again',
      );
  }

  #announce(project: StageProject): void {
    for (const note of project.notes) this.#tools.log.warning(note);
    const outputs = this.#serverless.pluginManager.plugins.flatMap(({ gatheredData }) => gatheredData?.outputs ?? []);
    const output = (key: string): string | undefined => outputs.find(({ OutputKey }) => OutputKey === key)?.OutputValue;
    this.#serverless.addServiceOutputSection(
      'pratique',
      nextSteps(project.fleet.value, project.stage, relative(process.cwd(), project.dir), output),
    );
  }
}

function refuseOneFunction({ function: name }: CliOptions): void {
  if (FUNCTIONS.some((each) => each === name))
    throw new UserError(
      `${name} cannot change alone, or two plans would judge one request`,
      'deploy or roll back the whole stack',
    );
}
