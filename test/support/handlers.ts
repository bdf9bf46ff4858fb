import { importCode } from '../../infra/codegen/import-code.ts';
import { buildHandlers } from '../../infra/deploy/builds/files.ts';
import { bundleHandler } from '../../infra/project/handlers.ts';
import { loadProject } from '../../infra/project/load.ts';
import { FUNCTIONS } from '../../infra/project/project.ts';
import { parseJson, stringifyJson } from '../../lib/json/json.ts';

let lines = [];
const write = process.stdout.write.bind(process.stdout);
// The handlers log to stdout, which also carries the test runner's own messages.
process.stdout.write = (chunk, ...rest) =>
  typeof chunk === 'string' && chunk.startsWith('{"time"') ? lines.push(chunk) > 0 : write(chunk, ...rest);

/** Each function's bundle before it is minified, in which a comment names every module. */
export async function readableBundles(project) {
  const entries = FUNCTIONS.map(async (name) => [name, (await bundleHandler(project, name, 'build')).code]);
  return Object.fromEntries(await Promise.all(entries));
}

/** A project's real bundles in this process, called as `serve` on loopback would. Call them one at a time. */
export async function loadHandlers(folder) {
  const project = await loadProject(folder);
  const { code } = await buildHandlers(project);
  const handlers = {};
  for (const [name, text] of Object.entries(code)) handlers[name] = (await importCode<any>(name, text)).handler;

  async function post(path, review, event = {}, host: any = { openWithoutCredentials: true }) {
    lines = [];
    const body = typeof review === 'string' ? review : stringifyJson(review);
    const answer = await handlers[path.split('/')[1]]({ rawPath: path, body, ...event }, host);
    const parsed: any = parseJson(answer.body);
    const patch: any = parsed.response?.patch && parseJson(Buffer.from(parsed.response.patch, 'base64').toString());
    return {
      status: answer.statusCode,
      body: parsed,
      response: parsed.response,
      patch,
      logText: lines.join(''),
      log: JSON.parse(lines[0] ?? 'null'),
    };
  }
  return {
    project,
    code,
    post,
    validate: (review, event = {}) => post('/validate/test', review, event),
    mutate: (review, event = {}) => post('/mutate/test', review, event),
  };
}
