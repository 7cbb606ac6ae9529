// Reads the server's OpenAPI document from standard input, and writes its types and a method for each route.

import { mkdirSync, writeFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import openapiTS, { astToString, type OpenAPI3 } from "openapi-typescript";
import { format } from "prettier";
import ts from "typescript";
import manifest from "../package.json" with { type: "json" };

interface Schema {
  $ref?: string;
  type?: string;
  items?: Schema;
  anyOf?: Schema[];
  properties?: Record<string, Schema>;
  required?: string[];
  description?: string;
  additionalProperties?: unknown;
}
type Content = Record<string, { schema: Schema }>;

interface Operation {
  operationId: string;
  description: string;
  parameters?: { name: string; in: string; required: boolean; schema: Schema }[];
  requestBody?: { content: Content };
  responses: Record<string, { content?: Content }>;
  "x-role": string;
  "x-retry"?: boolean;
}

/** Each class, with the path that its routes start with and the prefix of their operation ids. */
const SCOPES = [
  { name: "ThreadRoutes", path: "/v1/spaces/{space}/threads/{thread}", prefix: "thread_" },
  { name: "RunRoutes", path: "/v1/spaces/{space}/runs/{id}", prefix: "run_" },
  { name: "SpaceRoutes", path: "/v1/spaces/{space}", prefix: "" },
  { name: "StoreRoutes", path: "/v1", prefix: "" },
];
/** `run` is the helper that also renews and ends one. */
const RENAMED: Record<string, string> = { thread_run: "start_run" };
const HEADER = "// Generated from the server's OpenAPI document by `make types`. Do not edit.\n\n";

/** Titles only repeat the names. A message's `anyOf` only lists required keys, and would make its type `unknown`. */
function tidied(key: string, value: any): unknown {
  if (key === "title" && typeof value === "string") return undefined;
  return value?.additionalProperties === true ? { ...value, anyOf: undefined } : value;
}

const document = JSON.parse(await text(process.stdin), tidied) as {
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema> };
};
const { schemas } = document.components;

const camel = (name: string) => name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
const nameOf = (schema?: Schema) => (schema?.$ref ?? schema?.anyOf?.[0]?.$ref)?.split("/").at(-1);

function typeOf(schema: Schema): string {
  if (schema.$ref) return `api.${nameOf(schema)}`;
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" | ");
  if (schema.items) return `(${typeOf(schema.items)})[]`;
  if (schema.type === "object") return "Record<string, any>";
  return schema.type === "integer" ? "number" : (schema.type ?? "unknown");
}

/** Gives a route's query a named type, as its body has. */
function querySchema(operation: Operation): string | undefined {
  const query = operation.parameters?.filter((parameter) => parameter.in === "query") ?? [];
  if (!query.length) return undefined;
  const name = camel(`_${operation.operationId}_query`);
  schemas[name] = {
    type: "object",
    properties: Object.fromEntries(query.map((parameter) => [parameter.name, parameter.schema])),
    required: query.filter((parameter) => parameter.required).map((parameter) => parameter.name),
  };
  return name;
}

function method(verb: string, path: string, operation: Operation): { signature: string; call: string } {
  const parameters: string[] = [];
  const url = path.replace(/\{(\w+)\}/g, (_, name: string) => {
    parameters.push(`${name}: ${typeOf(operation.parameters!.find((each) => each.name === name)!.schema)}`);
    return `\${segment(${name})}`;
  });
  const fields = [`method: "${verb.toUpperCase()}"`, `path: \`\${this.path}${url}\``];
  const content = operation.requestBody?.content ?? {};
  if ("application/octet-stream" in content) {
    parameters.push("file: Upload");
    fields.push("file");
  }
  const body = nameOf(content["application/json"]?.schema);
  for (const [field, type] of Object.entries({ body, query: querySchema(operation) })) {
    if (!type) continue;
    parameters.push(`${field}: api.${type}${schemas[type]!.required?.length ? "" : " = {}"}`);
    fields.push(field);
  }
  if (operation["x-retry"] === false) fields.push("retry: false");

  const answer = operation.responses["200"]?.content?.["application/json"]?.schema;
  const page = schemas[nameOf(answer) ?? ""]?.properties;
  const item = page?.next && page.items?.items;
  const result = item ? `Pages<${typeOf(item)}>` : `Promise<${answer ? typeOf(answer) : "void"}>`;
  return {
    signature: `(${[...parameters, "options?: RequestOptions"].join(", ")}): ${result}`,
    call: `this.transport.${item ? "pages" : "send"}({ ${fields.join(", ")} }, options)`,
  };
}

function comment(operation: Operation): string {
  const lines = [...operation.description.split("\n"), "", `Least role: ${operation["x-role"]}.`];
  return `/**\n${lines.map((line) => ` * ${line}`.trimEnd()).join("\n")}\n */\n`;
}

function routeClass(scope: (typeof SCOPES)[number]): string {
  const members: string[] = [];
  const collections: Record<string, string[]> = {};
  for (const [path, operations] of Object.entries(document.paths)) {
    if (SCOPES.find((each) => path.startsWith(`${each.path}/`) || path === each.path) !== scope) continue;
    for (const [verb, operation] of Object.entries(operations)) {
      const below = path.slice(scope.path.length);
      const id = RENAMED[operation.operationId] ?? operation.operationId.replace(scope.prefix, "");
      const { signature, call } = method(verb, below, operation);
      // `facts_set` at /facts/set is `facts.set`.
      const collection = below.split("/")[1];
      if (collection && id.startsWith(`${collection}_`)) {
        const name = camel(id.slice(collection.length + 1));
        (collections[collection] ??= []).push(`${comment(operation)}${name}: ${signature} => ${call},`);
      } else {
        members.push(`${comment(operation)}${camel(id)}${signature} { return ${call}; }`);
      }
    }
  }
  const grouped = Object.entries(collections).map(([name, each]) => `readonly ${name} = {\n${each.join("\n\n")}\n};`);
  return `export class ${scope.name} extends Routes {\n${[...grouped, ...members].join("\n\n")}\n}`;
}

async function write(name: string, code: string): Promise<void> {
  const folder = process.argv[2] ?? "src/generated";
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${folder}/${name}`, await format(HEADER + code, { parser: "typescript", ...manifest.prettier }));
}

const imports = `import { type Pages, type RequestOptions, Routes, segment, type Upload } from "../transport.js";
import type * as api from "./schemas.js";`;
await write("routes.ts", [imports, ...SCOPES.map(routeClass)].join("\n\n"));

// With `unknown` values, an SDK's own message types could be neither passed in nor taken out.
const anyObject = ts.factory.createTypeReferenceNode("Record<string, any>");
const types = await openapiTS({ openapi: "3.1.0", components: { schemas } } as OpenAPI3, {
  defaultNonNullable: false,
  rootTypes: true,
  rootTypesNoSchemaPrefix: true,
  transform: (schema) => ((schema as Schema).additionalProperties === true ? anyObject : undefined),
});
await write("schemas.ts", astToString(types));
