import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { CloudFormationClient, DescribeStacksCommand, GetTemplateCommand } from '@aws-sdk/client-cloudformation';
import { CloudWatchLogsClient, CreateLogStreamCommand, PutLogEventsCommand } from '@aws-sdk/client-cloudwatch-logs';
import { GetFunctionConfigurationCommand, LambdaClient, ListFunctionsCommand } from '@aws-sdk/client-lambda';
import { GetObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { sendToAws } from '../../functions/aws.ts';
import { outgrewDefaultUrl } from '../../infra/deploy/aws/domain.ts';
import { ServerlessStacks } from '../../infra/operate/rollout/serverless-stacks.ts';
import { hashCredential } from '../../lib/fleet/credentials.ts';
import { startMoto } from '../support/moto.ts';
import { fleetFile, pratiqueOk, ROOT } from '../support/pratique.ts';
import { run } from '../support/processes.ts';
import { pod, reviewOf } from '../support/reviews.ts';
import { scratch, writeFiles } from '../support/scratch.ts';
import { copyOfCheckout, packagedTemplate, serverless, serverlessOk, unzip } from '../support/serverless.ts';
import { findTool, needs } from '../support/tools.ts';

const FUNCTIONS = ['authorize', 'mutate', 'validate'];
const StackName = 'pratique-prod';

describe('serverless, against moto', needs('moto_server'), () => {
  let moto;
  before(async () => {
    moto = await startMoto();
  });
  after(() => moto?.stop());

  /** The validate zip that the stack points at, read from the deployment bucket. */
  async function deployedZip() {
    const stacks = new CloudFormationClient(moto.client);
    const { TemplateBody } = await stacks.send(new GetTemplateCommand({ StackName }));
    const { Stacks } = await stacks.send(new DescribeStacksCommand({ StackName }));
    const Bucket = Stacks[0].Outputs.find(
      ({ OutputKey }) => OutputKey === 'ServerlessDeploymentBucketName',
    ).OutputValue;
    const Key = JSON.parse(TemplateBody).Resources.ValidateLambdaFunction.Properties.Code.S3Key;
    const { Body } = await new S3Client({ ...moto.client, forcePathStyle: true }).send(
      new GetObjectCommand({ Bucket, Key }),
    );
    const bytes = await Body.transformToByteArray();
    return { bytes, files: unzip(bytes), timestamp: Key.split('/').at(-2).split('-')[0] };
  }

  /** Calls a zip's handler in a fresh process, with nothing beside it. */
  async function invoke(files, cluster, token, name = 'dev') {
    const event = {
      version: '2.0',
      routeKey: 'POST /validate/{cluster}/{proxy+}',
      rawPath: `/validate/${cluster}/${token}`,
      pathParameters: { cluster, proxy: token },
      queryStringParameters: { timeout: '10s' },
      headers: { 'content-type': 'application/json' },
      requestContext: { http: { method: 'POST' } },
      isBase64Encoded: true,
      body: Buffer.from(JSON.stringify(reviewOf(pod(name), { dryRun: true }))).toString('base64'),
    };
    const script = `const { handler } = await import('./validate.mjs');
      console.error(JSON.stringify(await handler(JSON.parse(process.argv[1]), { getRemainingTimeInMillis: () => 29000 })));`;
    const { stderr } = await run(process.execPath, ['--input-type=module', '-e', script, JSON.stringify(event)], {
      cwd: scratch(files),
    });
    return JSON.parse(stderr);
  }

  test('deploys the starter, updates it, rolls it back and removes it', async () => {
    const { folder, project } = copyOfCheckout();
    const lambda = new LambdaClient(moto.client);
    const first = await serverlessOk(moto, folder, ['deploy']);
    assert.match(first, /endpoint: https:\/\/\S+\n\s*next: npx pratique cluster add NAME --project infra\/starter/);
    for (const name of FUNCTIONS) {
      const deployed = await lambda.send(new GetFunctionConfigurationCommand({ FunctionName: `${StackName}-${name}` }));
      assert.deepEqual([deployed.Runtime, deployed.Handler], ['nodejs24.x', `${name}.handler`]);
      assert.ok(statSync(join(folder, `.serverless/${name}.zip`)).size < 300_000);
    }
    const original = await deployedZip();
    assert.equal((await invoke(original.files, 'local', 'none')).statusCode, 401, 'Lambda is never open');

    await pratiqueOk(['cluster', 'add', 'local', '--project', project]);
    const token = readFileSync(join(project, '.pratique/tokens/local'), 'utf8').trim();
    assert.match(
      await serverlessOk(moto, folder, ['deploy']),
      /next: npx pratique manifests --cluster local --url https:/,
    );
    const updated = await deployedZip();
    assert.deepEqual(Object.keys(updated.files), ['validate.mjs']);
    assert.ok(!updated.files['validate.mjs'].includes(token));
    const answer = await invoke(updated.files, 'local', token);
    assert.equal(answer.statusCode, 200);
    assert.match(JSON.parse(answer.body).response.status.message, /You can't create objects with your own name/);

    // The cluster still calls API Gateway's own URL when a domain is added.
    const endpoint = { domain: 'a.example.com', hostedZoneId: 'Z0123' };
    writeFiles(project, { 'fleet.yaml': fleetFile({ endpoint }) });
    await serverlessOk(moto, folder, ['package']);
    const moving = packagedTemplate(folder);
    assert.equal(moving.Resources.HttpApi.Properties.DisableExecuteApiEndpoint, undefined);
    assert.equal(outgrewDefaultUrl(endpoint, moving), true, 'so it stays on at the next deploy too');
    assert.equal(outgrewDefaultUrl({ ...endpoint, keepDefaultUrl: false }, moving), false);
    assert.equal(outgrewDefaultUrl(endpoint, { ...moving, Metadata: {} }), false, 'the stack began with its domain');

    writeFiles(project, { 'fleet.yaml': 'clusters: broken' });
    const refused = await serverless(moto, folder, ['deploy']);
    assert.notEqual(refused.code, 0);
    assert.match(refused.output, /fleet\.yaml:1:11: error: clusters must be a list/);

    await serverlessOk(moto, folder, ['rollback', '--timestamp', original.timestamp]);
    const rolledBack = await deployedZip();
    const bundleOf = ({ files }) => files['validate.mjs'].replace(/^.*\n/, '');
    assert.equal(bundleOf(rolledBack), bundleOf(original));
    assert.equal((await invoke(rolledBack.files, 'local', token)).statusCode, 200, 'a later credential still works');

    await serverlessOk(moto, folder, ['remove']);
    assert.deepEqual((await lambda.send(new ListFunctionsCommand({}))).Functions, []);
  });

  test('keeps the build that a cluster waits on, and a rollback keeps the credentials and hides no deploy', async () => {
    const { folder, project } = copyOfCheckout();
    const settings = readFileSync(join(folder, 'serverless.yml'), 'utf8');
    writeFiles(folder, { 'serverless.yml': settings.replace('versionFunctions: false', 'versionFunctions: true') });
    const cluster = (name, token) => ({ name, enforcement: 'deny', credentials: [{ url: hashCredential(token) }] });
    async function deployWith(clusters, tier) {
      const policies = [{ name: 'not-own-name', namespaceSelector: { matchLabels: { tier } } }];
      writeFiles(project, { 'fleet.yaml': fleetFile({ clusters, policies }) });
      const output = await serverlessOk(moto, folder, ['deploy']);
      const args = [
        'manifests',
        '--project',
        project,
        '--cluster',
        'a',
        '--url',
        'https://e',
        '--token-placeholder',
        'T',
      ];
      const [scope] = /s3\.\w+\.\d+\.\w{6}/.exec(await pratiqueOk(args));
      return { output, scope, ...(await deployedZip()), build: packagedTemplate(folder).Metadata.Pratique.build };
    }
    /** The build that refuses, or else the status. */
    async function judge({ files }, name, path) {
      const { statusCode, body } = await invoke(files, name, path, 'pratique-doctor-probe');
      return statusCode === 200 ? /build=(\w+)/.exec(body)[1] : statusCode;
    }
    const first = await deployWith([cluster('a', 'retired')], 'one');
    await serverlessOk(moto, folder, ['package', '--package', 'outdated']);
    const later = [cluster('a', 'fresh'), cluster('added', 'added')];
    const second = await deployWith(later, 'two');
    assert.match(second.output, new RegExp(`a must wait for an apply, since .* build ${first.build} judges it`));
    const judges = async (zip) => [
      await judge(zip, 'a', `fresh/${first.scope}`),
      await judge(zip, 'a', `fresh/${second.scope}`),
      await judge(zip, 'a', `retired/${first.scope}`),
      await judge(zip, 'added', `added/${second.scope}`),
      await judge(zip, 'a', 'fresh'),
    ];
    assert.deepEqual(await judges(second), [first.build, second.build, 401, second.build, second.build]);
    assert.match((await serverless(moto, folder, ['deploy', '--package', 'outdated'])).output, /package it again/);
    assert.match(
      (await serverless(moto, folder, ['deploy', 'function', '-f', 'mutate'])).output,
      /cannot change alone/,
    );

    await serverlessOk(moto, folder, ['rollback', '--timestamp', first.timestamp]);
    const back = await deployedZip();
    assert.deepEqual(await judges(back), [first.build, second.build, 401, second.build, first.build]);
    const { Resources } = JSON.parse(
      (await new CloudFormationClient(moto.client).send(new GetTemplateCommand({ StackName }))).TemplateBody,
    );
    const version = Object.entries<any>(Resources).find(([id]) => id.startsWith('ValidateLambdaFunctionVersion'))[1];
    assert.equal(version.Properties.CodeSha256, createHash('sha256').update(back.bytes).digest('base64'));
    // Serverless skips a deploy whose files are those of the newest folder in the bucket, which must be the one in force.
    const listed = (await serverlessOk(moto, folder, ['deploy', 'list'])).match(/(?<=Timestamp: )\d+/g);
    assert.equal(listed.at(-1), back.timestamp);
    await serverlessOk(moto, folder, ['remove']);
  });

  test('a project that adds stages keeps its stack as the last, which serves a moved cluster until told', async () => {
    const { folder, project } = copyOfCheckout();
    const cluster = (name, stage = undefined) => ({
      name,
      enforcement: 'deny',
      stage,
      credentials: [{ url: hashCredential(name) }],
    });
    const serves = async (...names) => {
      const files = unzip(readFileSync(join(folder, '.serverless/validate.zip')));
      const answers = await Promise.all(['a', 'b'].map((name) => invoke(files, name, name)));
      assert.deepEqual(
        ['a', 'b'].filter((_, index) => answers[index].statusCode === 200),
        names,
      );
    };
    writeFiles(project, { 'fleet.yaml': fleetFile({ clusters: [cluster('a'), cluster('b')] }) });
    await serverlessOk(moto, folder, ['deploy']);
    const withoutCode = () => JSON.stringify(packagedTemplate(folder).Resources).replace(/"S3Key":"[^"]*"/g, '');
    const unstaged = withoutCode();

    const stages = [{ name: 'canary', region: 'eu-west-1' }, { name: 'main' }];
    writeFiles(project, { 'fleet.yaml': fleetFile({ stages, clusters: [cluster('a', 'canary'), cluster('b')] }) });
    await serverlessOk(moto, folder, ['deploy', '--stage', 'canary']);
    await serves('a');
    const inIreland = new LambdaClient({ ...moto.client, region: 'eu-west-1' });
    await inIreland.send(new GetFunctionConfigurationCommand({ FunctionName: 'pratique-canary-validate' }));
    assert.match(await serverlessOk(moto, folder, ['deploy', '--stage', 'main']), /goes on serving a,/);
    await serves('a', 'b');
    assert.equal(withoutCode(), unstaged);

    // As rollout drives them.
    Object.assign(process.env, moto.env, { HOME: scratch(), SLS_TELEMETRY_DISABLED: '1' });
    const stacks = new ServerlessStacks(folder, { stages }, undefined, join(ROOT, 'node_modules/.bin/serverless'));
    const before = await stacks.describe(stages[1]);
    assert.deepEqual([before.release, before.clusters], [(await deployedZip()).timestamp, ['a', 'b']]);
    await stacks.deploy(stages[1], [], {});
    await serves('b');
    await stacks.rollBack(stages[1], before.release);
    assert.ok((await deployedZip()).timestamp > before.release);
    assert.equal((await stacks.describe(stages[1])).release, (await deployedZip()).timestamp);
    const logs = new CloudWatchLogsClient(moto.client);
    const place = { logGroupName: '/aws/lambda/pratique-prod-validate', logStreamName: 'a' };
    await logs.send(new CreateLogStreamCommand(place));
    await logs.send(
      new PutLogEventsCommand({ ...place, logEvents: [{ timestamp: Date.now(), message: '{"event":"fault"}' }] }),
    );
    const lines = [];
    for await (const line of stacks.log(stages[1], 0, Date.now())) lines.push(line);
    assert.deepEqual(lines, ['{"event":"fault"}']);

    const since = Date.now() - 180_000;
    for (const MetricName of ['Errors', 'Throttles', 'Invocations']) {
      const datum = {
        MetricName,
        Value: '2',
        'Dimensions.member.1.Name': 'FunctionName',
        'Dimensions.member.1.Value': `${StackName}-mutate`,
      };
      const members = Object.entries(datum).map(([key, value]) => [`MetricData.member.1.${key}`, value]);
      const body = String(new URLSearchParams([['Action', 'PutMetricData'], ['Namespace', 'AWS/Lambda'], ...members]));
      const request = {
        keys: moto.client.credentials,
        region: 'us-east-1',
        service: 'monitoring',
        action: 'put',
        body,
      };
      await sendToAws(
        { ...request, headers: { 'content-type': 'application/x-www-form-urlencoded' } },
        AbortSignal.timeout(60_000),
      );
    }
    assert.equal(await stacks.crashes(stages[1], since), 4);

    // With no keys in the environment, the log is read as the profile that Serverless deploys with.
    const keys = scratch({ keys: '[deployer]\naws_access_key_id = testing\naws_secret_access_key = testing\n' });
    const settings = readFileSync(join(folder, 'serverless.yml'), 'utf8');
    writeFiles(folder, { 'serverless.yml': settings.replace('  name: aws', '  name: aws\n  profile: deployer') });
    process.env.AWS_SHARED_CREDENTIALS_FILE = join(keys, 'keys');
    for (const name of ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY']) delete process.env[name];
    await new ServerlessStacks(folder, { stages }, undefined, join(ROOT, 'node_modules/.bin/serverless')).checkAccess(
      stages[1],
    );
    writeFiles(folder, { 'serverless.yml': settings });

    assert.match((await serverless(moto, folder, ['package', '--stage', 'canry'])).output, /did you mean "canary"/);
  });

  describe('the template', () => {
    const topic = 'arn:aws:sns:us-east-1:123456789012:on-call';
    const certificateArn = 'arn:aws:acm:us-east-1:123456789012:certificate/abc';
    const templates = [];
    let resources;
    const ofType = (type) =>
      Object.values<any>(resources)
        .filter(({ Type }) => Type === type)
        .map(({ Properties }) => Properties);

    async function packaged(sections, edit = (text) => text, args = []) {
      const { folder, project } = copyOfCheckout();
      writeFiles(project, { 'fleet.yaml': fleetFile(sections) });
      writeFiles(folder, { 'serverless.yml': edit(readFileSync(join(folder, 'serverless.yml'), 'utf8')) });
      await serverlessOk(moto, folder, ['package', ...args]);
      templates.push(join(folder, '.serverless/cloudformation-template-update-stack.json'));
      return packagedTemplate(folder).Resources;
    }

    before(async () => {
      // A template depends on the stack that is deployed, and these are for a new one.
      assert.equal((await fetch(`${moto.url}/moto-api/reset`, { method: 'POST' })).status, 200);
      const state = { server: 'https://127.0.0.1:6443', token: { ssm: '/pratique/test' } };
      const endpoint = {
        domain: 'admission.example.com',
        hostedZoneId: 'Z0123',
        mutualTls: {
          domain: 'mtls.admission.example.com',
          truststore: 's3://bucket/ca.pem',
          ownershipCertificateArn: certificateArn,
        },
        vpc: { subnetIds: ['subnet-1'], securityGroupIds: ['sg-0123abcd'] },
        alarmTopicArn: topic,
        throttle: { authorize: { rate: 7, burst: 9 } },
      };
      resources = await packaged(
        {
          clusters: [{ name: 'test', enforcement: 'deny', state }],
          endpoint,
          policies: [{ name: 'namespace-exists' }],
        },
        (text) =>
          text.replace(
            'validate.handler',
            'validate.handler\n    reservedConcurrency: 50\n    provisionedConcurrency: 2',
          ),
      );
    });

    test('has a certificate, domain, mapping and record for each host name, and mutual TLS on the second alone', () => {
      for (const [prefix, host] of [
        ['Endpoint', 'admission.example.com'],
        ['MutualTls', 'mtls.admission.example.com'],
      ]) {
        const of = (suffix) => resources[prefix + suffix].Properties;
        assert.deepEqual(of('Certificate').DomainValidationOptions, [{ DomainName: host, HostedZoneId: 'Z0123' }]);
        assert.equal(of('Domain').DomainName, host);
        assert.deepEqual(of('Domain').DomainNameConfigurations[0].CertificateArn, { Ref: `${prefix}Certificate` });
        assert.deepEqual(of('Mapping'), {
          ApiId: { Ref: 'HttpApi' },
          DomainName: { Ref: `${prefix}Domain` },
          Stage: { Ref: 'HttpApiStage' },
        });
        assert.equal(of('Record').Name, host);
        assert.deepEqual(of('Record').AliasTarget.DNSName, { 'Fn::GetAtt': [`${prefix}Domain`, 'RegionalDomainName'] });
      }
      assert.equal(resources.EndpointDomain.Properties.MutualTlsAuthentication, undefined);
      assert.deepEqual(resources.MutualTlsDomain.Properties.MutualTlsAuthentication, {
        TruststoreUri: 's3://bucket/ca.pem',
      });
      assert.equal(resources.HttpApi.Properties.DisableExecuteApiEndpoint, true);
      const { Properties, DependsOn } = resources.MutualTlsDomain;
      assert.equal(Properties.DomainNameConfigurations[0].OwnershipVerificationCertificateArn, certificateArn);
      assert.ok(DependsOn.includes('EndpointDomain') && DependsOn.includes('EndpointRecord'));
    });

    test('gives each arm64 function its own log, and the token only to the one that reads state', () => {
      assert.deepEqual(
        ofType('AWS::Lambda::Function').map(({ Architectures }) => Architectures),
        [['arm64'], ['arm64'], ['arm64']],
      );
      assert.deepEqual(
        ofType('AWS::Logs::LogGroup').map(({ RetentionInDays }) => RetentionInDays),
        [30, 30, 30],
      );
      const actions = (role) =>
        resources[role].Properties.Policies[0].PolicyDocument.Statement.flatMap(({ Action }) => Action);
      assert.deepEqual(actions('MutateRole'), ['logs:CreateLogStream', 'logs:PutLogEvents']);
      assert.deepEqual(actions('ValidateRole'), ['logs:CreateLogStream', 'logs:PutLogEvents', 'ssm:GetParameter']);
      assert.equal(ofType('AWS::IAM::Role').length, 3);
      assert.ok(!JSON.stringify(ofType('AWS::IAM::Role')).includes('"*"'));
      assert.deepEqual(resources.ValidateLambdaFunction.Properties.VpcConfig.SubnetIds, ['subnet-1']);
      assert.match(
        JSON.stringify(resources.ValidateRole.Properties.ManagedPolicyArns),
        /AWSLambdaVPCAccessExecutionRole/,
      );
      assert.equal(resources.MutateLambdaFunction.Properties.VpcConfig, undefined);
      assert.equal(resources.MutateRole.Properties.ManagedPolicyArns, undefined);
    });

    test("throttles each function's routes apart, and logs no path", () => {
      const { RouteSettings, AccessLogSettings, StageName } = resources.HttpApiStage.Properties;
      assert.deepEqual(
        Object.keys(RouteSettings).sort(),
        ofType('AWS::ApiGatewayV2::Route')
          .map(({ RouteKey }) => RouteKey)
          .sort(),
      );
      assert.equal(Object.keys(RouteSettings).length, 8);
      assert.deepEqual(RouteSettings['POST /authorize/{cluster}'], { ThrottlingRateLimit: 7, ThrottlingBurstLimit: 9 });
      assert.equal(RouteSettings['POST /validate/{cluster}/{proxy+}'].ThrottlingRateLimit, 1000);
      assert.deepEqual([AccessLogSettings, StageName], [undefined, '$default']);
    });

    test('has alarms that reach the topic, a dashboard, and concurrency where it was asked for', () => {
      const alarms = ofType('AWS::CloudWatch::Alarm');
      const watched = [...new Set(alarms.map(({ MetricName }) => MetricName))].sort();
      assert.deepEqual(watched, ['4xx', '5xx', 'Drift', 'Errors', 'Latency', 'PolicyErrors', 'Throttles']);
      for (const alarm of alarms) assert.deepEqual(alarm.AlarmActions, [topic]);
      const body = resources.Dashboard.Properties.DashboardBody['Fn::Sub'];
      assert.equal(JSON.parse(body).widgets.length, 8);
      for (const [, id] of body.matchAll(/\$\{(\w+)\}/g)) assert.ok(resources[id], id);
      assert.equal(resources.ValidateLambdaFunction.Properties.ReservedConcurrentExecutions, 50);
      assert.equal(resources.MutateLambdaFunction.Properties.ReservedConcurrentExecutions, undefined);
      assert.equal(ofType('AWS::Lambda::Alias')[0].ProvisionedConcurrencyConfig.ProvisionedConcurrentExecutions, 2);
    });

    test('uses an existing certificate with no DNS record, and can keep the default URL', async () => {
      const given = await packaged({ endpoint: { domain: 'a.example.com', certificateArn, keepDefaultUrl: true } });
      assert.equal(given.EndpointDomain.Properties.DomainNameConfigurations[0].CertificateArn, certificateArn);
      assert.deepEqual([given.EndpointCertificate, given.EndpointRecord], [undefined, undefined]);
      assert.equal(given.HttpApi.Properties.DisableExecuteApiEndpoint, undefined);
    });

    test('gives each region a health-checked record, a name and secrets of its own, and home the background work', async () => {
      const secret = (region) => `arn:aws:secretsmanager:${region}:123456789012:secret:reader-AbCdEf`;
      const state = { server: 'https://127.0.0.1:6443', token: { secretsManager: secret('eu-west-1') } };
      const sections = {
        endpoint: { domain: 'a.example.com', hostedZoneId: 'Z0123' },
        stages: [{ name: 'main', regions: ['eu-west-1', 'eu-central-1'] }],
        clusters: [{ name: 'test', enforcement: 'deny', state, credentials: [{ url: hashCredential('a') }] }],
        policies: [{ name: 'namespace-exists' }],
        background: { scanHours: 24 },
      };
      for (const region of sections.stages[0].regions) {
        resources = await packaged(sections, undefined, ['--region', region]);
        const { SetIdentifier, Region, HealthCheckId } = resources.EndpointRecord.Properties;
        assert.deepEqual([SetIdentifier, Region, HealthCheckId], [region, region, { Ref: 'HealthCheck' }]);
        assert.equal(resources.RegionRecord.Properties.Name, `${region}.a.example.com`);
        const checks = ofType('AWS::Route53::HealthCheck').map(({ HealthCheckConfig }) => HealthCheckConfig);
        assert.deepEqual(
          checks.map((each) => each.HealthThreshold ?? each.FullyQualifiedDomainName + each.ResourcePath),
          [`${region}.a.example.com/healthz`, `${region}.a.example.com/healthz/mutate`, 2],
        );
        const route = ofType('AWS::ApiGatewayV2::Route').find(({ RouteKey }) => RouteKey === 'GET /healthz/mutate');
        assert.match(JSON.stringify(route.Target), /Mutate/);
        assert.deepEqual(JSON.stringify(resources.ValidateRole).match(/arn:aws:secretsmanager[^"]*/g), [
          secret(region),
          `${secret(region)}-??????`,
        ]);
        assert.deepEqual(
          ofType('AWS::Lambda::EventSourceMapping').map(({ ScalingConfig }) => ScalingConfig),
          region === 'eu-west-1' ? [{ MaximumConcurrency: 3 }] : [],
        );
      }
    });

    test('passes cfn-lint', async () => {
      // The program of conda-forge's package imports a module that is not in it.
      const python = join(dirname(findTool('moto_server')), 'python');
      const args = [
        '-c',
        'from cfnlint.runner import main; main()',
        '--non-zero-exit-code',
        'error',
        '--',
        ...templates,
      ];
      const { code, output } = await run(python, args, { env: moto.env });
      assert.equal(code, 0, output);
    });

    test("holds only resources that the deployer's policy lets it make and delete", () => {
      const [, json] = /^```json.*\n([^`]*)/m.exec(readFileSync(join(ROOT, 'docs/reference/deployer.md'), 'utf8'));
      const allowed = JSON.parse(json).Statement.flatMap(({ Action }) => Action);
      const patterns = allowed.map((action) => new RegExp(`^${action.replace('*', '.*')}$`));
      const irregular = {
        ApiGatewayV2: 'apigateway:POST apigateway:DELETE',
        Certificate: 'acm:RequestCertificate acm:DeleteCertificate',
        Alarm: 'cloudwatch:PutMetricAlarm cloudwatch:DeleteAlarms',
        Dashboard: 'cloudwatch:PutDashboard cloudwatch:DeleteDashboards',
        Rule: 'events:PutRule events:DeleteRule',
        Permission: 'lambda:AddPermission lambda:RemovePermission',
        Version: 'lambda:PublishVersion lambda:DeleteFunction',
        RecordSet: 'route53:ChangeResourceRecordSets',
        BucketPolicy: 's3:PutBucketPolicy s3:DeleteBucketPolicy',
      };
      const all = templates.flatMap((file) => Object.values<any>(JSON.parse(readFileSync(file, 'utf8')).Resources));
      const needed = all.flatMap(({ Type }) => {
        const [, service, name] = Type.split('::');
        const regular = ['Create', 'Delete'].map((verb) => `${service.toLowerCase()}:${verb}${name}`);
        return (irregular[service] ?? irregular[name])?.split(' ') ?? regular;
      });
      assert.ok(needed.includes('sqs:CreateQueue'));
      assert.deepEqual(
        needed.filter((action) => !patterns.some((pattern) => pattern.test(action))),
        [],
      );
    });
  });
});
