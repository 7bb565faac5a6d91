// Checks a recording of the stand-in against GitHub's OpenAPI description.
//
// A request must satisfy its schema in full. An answer or a webhook may leave fields out, but may not hold one that
// GitHub does not describe, or of another type. GraphQL has no part in that description, and is not checked.

const { readFileSync } = require("node:fs");
const Ajv = require("ajv");
const api = require("@octokit/openapi/generated/api.github.com.json");

// Any call can be refused; the description lists such answers for only some.
const REFUSALS = [401, 403, 404];
const ajv = new Ajv({ strict: false, validateFormats: false });

const resolve = (node) => (node.$ref ? resolve(node.$ref.split("/").slice(1).reduce((at, key) => at[key], api)) : node);

const inlined = (node) => {
  if (typeof node !== "object" || node === null) return node;
  if (Array.isArray(node)) return node.map(inlined);
  return Object.fromEntries(Object.entries(resolve(node)).map(([key, value]) => [key, inlined(value)]));
};
const validators = new Map();
const validatorOf = (schema) => validators.get(schema) ?? validators.set(schema, ajv.compile(inlined(schema))).get(schema);

const alternatives = (node) => {
  const schema = resolve(node);
  return [schema, ...[schema.oneOf, schema.anyOf, schema.allOf].flatMap((list) => (list ?? []).flatMap(alternatives))];
};

const typeOf = (value) => (Array.isArray(value) ? "array" : Number.isInteger(value) ? "integer" : typeof value);

/** What is wrong with a value that need only be a part of what one of these schemas describes. */
function strays(value, nodes, path) {
  const schemas = nodes.flatMap(alternatives);
  if (value === null) return schemas.some((schema) => schema.nullable) ? [] : [`${path} may not be null`];
  const type = typeOf(value);
  const fitting = schemas.filter((schema) => schema.type === type || (schema.type === "number" && type === "integer"));
  if (fitting.length === 0) return [`${path} may not be of type ${type}`];
  if (type === "array") return value.flatMap((item) => strays(item, fitting.map(({ items }) => items), `${path}[]`));
  if (type !== "object") {
    return fitting.some((schema) => schema.enum?.includes(value) ?? true) ? [] : [`${path} may not be ${value}`];
  }
  return Object.entries(value).flatMap(([name, field]) => {
    const described = schemas.map((schema) => schema.properties?.[name] ?? schema.additionalProperties);
    const own = described.filter((schema) => typeof schema === "object");
    return own.length > 0 ? strays(field, own, `${path}.${name}`) : [`${path}.${name} is not described`];
  });
}

const routes = Object.keys(api.paths)
  .map((template) => {
    const pattern = template.replace(/\{(ref|tree_sha|branch|basehead)\}$/, ".+").replace(/\{[^}]+\}/g, "[^/]+");
    return { template, pattern: new RegExp(`^${pattern}$`), fixed: template.replace(/\{[^}]+\}/g, "").length };
  })
  .sort((one, other) => other.fixed - one.fixed);

function checkCall({ method, path, query, sent, status, body }) {
  const verb = method.toLowerCase();
  const route = routes.find(({ template, pattern }) => pattern.test(path) && api.paths[template][verb]);
  if (!route) return [`${method} ${path}`, ["GitHub has no such call"]];
  const operation = api.paths[route.template][verb];
  const parameters = (operation.parameters ?? []).map(resolve).filter((parameter) => parameter.in === "query");
  const faults = Object.entries(query).flatMap(([name, value]) => {
    const parameter = parameters.find((parameter) => parameter.name === name);
    return parameter && (resolve(parameter.schema).enum?.includes(value) ?? true) ? [] : [`takes no ${name}=${value}`];
  });

  const takes = operation.requestBody && resolve(operation.requestBody).content["application/json"].schema;
  if (sent !== null && !takes) faults.push("takes no body");
  if (sent !== null && takes) {
    const validate = validatorOf(takes);
    if (!validate(sent)) faults.push(ajv.errorsText(validate.errors, { dataVar: "request" }));
    faults.push(...strays(sent, [takes], "request"));
  }
  const answer = operation.responses[status] && resolve(operation.responses[status]);
  if (!answer && !REFUSALS.includes(status)) faults.push(`does not answer ${status}`);
  const gives = answer?.content?.["application/json"]?.schema;
  if (gives && body !== null) faults.push(...strays(body, [gives], "answer"));
  return [`${method} ${route.template}`, faults];
}

function checkWebhook({ event, body }) {
  const name = `${event}-${body.action}`.replaceAll("_", "-");
  const schema = api["x-webhooks"][name]?.post.requestBody.content["application/json"].schema;
  return [`webhook ${name}`, schema ? strays(body, [schema], "payload") : ["GitHub sends no such event"]];
}

const check = (record) => (record.event ? checkWebhook(record) : checkCall(record));

const planted = { method: "GET", path: "/user", query: { mine: "1" }, sent: null, status: 200, body: { id: "1", x: 1 } };
if (check(planted)[1].length !== 3) throw new Error("the check misses the faults that were planted for it");

const records = [...new Set(readFileSync(process.argv[2], "utf8").trim().split("\n"))].map((line) => JSON.parse(line));
const results = records.filter(({ path }) => path !== "/graphql" && !path?.endsWith("/settings/apps/new")).map(check);
const faults = new Set(results.flatMap(([name, faults]) => faults.map((fault) => `${name}: ${fault}`)));
faults.forEach((fault) => console.error(fault));
console.log(`${results.length} exchanges of ${new Set(results.map(([name]) => name)).size} kinds, ${faults.size} faults`);
process.exitCode = faults.size === 0 ? 0 : 1;
