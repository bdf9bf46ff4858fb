import { mkdirSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { strToU8, zipSync } from 'fflate';
import { formatDiagnostic, UserError } from '../../input/diagnostics.ts';
import { unwrittenNote } from '../../project/background.ts';
import { DEPARTING_VARIABLE, namedDeparting, possiblyDeparting } from '../../project/departing-clusters.ts';
import type { FleetFile, Stage } from '../../project/fleet-schema.ts';
import { buildHandlers } from '../../project/handlers.ts';
import { loadProject } from '../../project/load.ts';
import { inStage } from '../../project/narrow.ts';
import { FUNCTIONS, type Project } from '../../project/project.ts';
import { buildIdOf } from '../../project/project-module.ts';
import { firstFew } from '../../terminal/words.ts';
import { alarmResources } from './alarms.ts';
import { dashboardResource } from './dashboard.ts';
import { checkEdits, recordLayouts } from './deployed-layouts.ts';
import { addressOfStack, describeStack } from './deployed-stack.ts';
import { domainOutputs, domainResources } from './domain.ts';
import { callsPrivateHosts, eksOutputs } from './network.ts';
import { nextSteps } from './next-steps.ts';
import { addReconcileResources, configureReconcile } from './reconcile.ts';
import { roleLogicalId, roleResources } from './roles.ts';
import { routesOf, throttleRoutes } from './routes.ts';
import type { CliOptions, FunctionSettings, PluginTools, Serverless } from './serverless.ts';
import { chooseStage, type StageChoice } from './stage-choice.ts';
import { dropRedundantDependencies, type StackFunction } from './template.ts';

/** A fixed time and mode, so that an unchanged project gives the same zip and its deploy is skipped. */
const ZIP_ENTRY = { mtime: new Date(2020, 0, 1), os: 3, attrs: 0o100644 * 2 ** 16, level: 9 } as const;

/** Serverless keeps five, so a few failed rollouts would push out the one to go back to. */
const KEPT_DEPLOYMENTS = 50;

/** A project narrowed to the stage that is being deployed. */
interface StageProject extends Project {
  /** That of the whole project, which is the same in every stage. */
  buildId: string;
  stage: Stage;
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
      initialize: async () => this.#choice.useStack(),
      'before:package:initialize': this.#step((project) => this.#configure(project)),
      'before:package:createDeploymentArtifacts': this.#step((project) => this.#package(project)),
      'before:deploy:function:packageFunction': this.#step((project) => this.#package(project)),
      'before:package:finalize': this.#step((project) => this.#completeStack(project)),
      'before:deploy:deploy': this.#step((project) => this.#checkEdits(project)),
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
    const project = await loadProject(this.#projectDir);
    const stage = this.#choice.stageIn(project.fleet.value);
    const departing = namedDeparting() ?? (await this.#stillDeparting(project.fleet.value, stage));
    return { ...inStage(project, stage, departing), buildId: buildIdOf(project), stage };
  }

  /** A deploy cannot see the clusters, so it goes on serving each one that has moved to another stage. */
  async #stillDeparting(fleet: FleetFile, stage: Stage): Promise<string[]> {
    if (possiblyDeparting(fleet, stage, undefined).length === 0) return [];
    const { clusters } = await describeStack(this.#serverless.getProvider('aws')).catch((error: UserError) => {
      if (this.#serverless.processedInput.commands[0] !== 'package') throw error;
      this.#tools.log.warning(
        `${error.diagnostics[0]?.message}. Name any cluster that still calls it in ${DEPARTING_VARIABLE}.`,
      );
      return { clusters: [] };
    });
    const departing = possiblyDeparting(fleet, stage, clusters).map(({ name }) => name);
    if (departing.length > 0) {
      this.#tools.log.warning(
        `stage "${stage.name}" goes on serving ${firstFew(departing)}, until "pratique rollout" finds that they have moved`,
      );
    }
    return departing;
  }

  async #printStack(): Promise<void> {
    const provider = this.#serverless.getProvider('aws');
    const { functions } = this.#serverless.service;
    const logGroups = FUNCTIONS.map((name) => `/aws/lambda/${functions[name]?.name}`);
    this.#tools.writeText(
      JSON.stringify({ ...(await describeStack(provider)), region: provider.getRegion(), logGroups }),
    );
  }

  #function(name: string): FunctionSettings {
    const settings = this.#serverless.service.functions[name];
    if (!settings)
      throw new UserError(`serverless.yml has no function "${name}"`, `add it, with "handler: ${name}.handler"`);
    return settings;
  }

  #configure(project: Project): void {
    for (const warning of project.warnings) this.#tools.log.warning(formatDiagnostic(warning));
    const { endpoint = {} } = project.fleet.value;
    for (const name of FUNCTIONS) {
      const settings = this.#function(name);
      settings.events = routesOf(name).map((httpApi) => ({ httpApi }));
      settings.role ??= roleLogicalId(name);
      if (endpoint.vpc && callsPrivateHosts(project, name)) settings.vpc = endpoint.vpc;
    }
    configureReconcile(project, this.#serverless, this.#serverless.getProvider('aws').getStage());
    const note = unwrittenNote(project);
    if (note) this.#tools.log.warning(note);
    // API Gateway's own URL would be a way around mutual TLS and the domain's settings.
    const { provider } = this.#serverless.service;
    if (endpoint.domain && !endpoint.keepDefaultUrl)
      provider.httpApi = { ...provider.httpApi, disableDefaultEndpoint: true };
    provider.deploymentBucketObject = {
      maxPreviousDeploymentArtifacts: KEPT_DEPLOYMENTS,
      ...provider.deploymentBucketObject,
    };
  }

  async #package(project: StageProject): Promise<void> {
    const { code, reconcile } = await buildHandlers(project, project.buildId);
    const folder = join(this.#serverless.serviceDir, '.serverless');
    mkdirSync(folder, { recursive: true });
    for (const [name, text] of Object.entries({ ...code, ...(reconcile && { reconcile }) })) {
      const artifact = join(folder, `${name}.zip`);
      writeFileSync(artifact, zipSync({ [`${name}.mjs`]: strToU8(text) }, ZIP_ENTRY));
      this.#function(name).package = { artifact };
    }
  }

  async #completeStack(project: Project): Promise<void> {
    const { naming } = this.#serverless.getProvider('aws');
    const { provider } = this.#serverless.service;
    const template = provider.compiledCloudFormationTemplate;
    const { Resources, Outputs } = template;
    const { endpoint = {}, stages, clusters } = project.fleet.value;
    if (stages?.length) {
      const Pratique = { ...template.Metadata?.Pratique, clusters: clusters.map(({ name }) => name) };
      template.Metadata = { ...template.Metadata, Pratique };
    }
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
        roleResources(project, stackFunction, Boolean(vpc && (vpc.subnetIds ?? provider.vpc?.subnetIds))),
      );
      Object.assign(Outputs, eksOutputs(project, stackFunction.name));
    }
    Object.assign(Resources, domainResources(endpoint), alarmResources(project.fleet.value, functions), {
      Dashboard: dashboardResource(functions),
    });
    Object.assign(Outputs, domainOutputs(endpoint));
    addReconcileResources(project, this.#serverless);
    throttleRoutes(Resources, endpoint.throttle);
    dropRedundantDependencies(Resources);
    await recordLayouts(provider.compiledCloudFormationTemplate, project);
  }

  async #checkEdits(project: Project): Promise<void> {
    const stack = await addressOfStack(this.#serverless.getProvider('aws'));
    for (const warning of await checkEdits(project, stack)) this.#tools.log.warning(formatDiagnostic(warning));
  }

  #announce(project: StageProject): void {
    const outputs = this.#serverless.pluginManager.plugins.flatMap(({ gatheredData }) => gatheredData?.outputs ?? []);
    const output = (key: string): string | undefined => outputs.find(({ OutputKey }) => OutputKey === key)?.OutputValue;
    this.#serverless.addServiceOutputSection(
      'pratique',
      nextSteps(project.fleet.value, project.stage, relative(process.cwd(), project.dir), output),
    );
  }
}
