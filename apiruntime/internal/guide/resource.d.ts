// The types of definitions and scripts, for editors and tsc. The runtime strips types, and checks the definitions itself.

type Type = "string" | "integer" | "number" | "boolean" | "date" | "datetime" | "object" | "array";
type Format = "json" | "jsonld" | "jsonapi" | "csv";
type Match = "exact" | "contains" | "icontains" | "gt" | "gte" | "lt" | "lte" | "in" | "null";
type Named<T> = Record<string, T>;
/** A function, or "FILE:FUNCTION". */
type Script = ((ctx: never) => unknown) | string;

interface Rule {
  type?: Type;
  description?: string;
  required?: boolean;
  nullable?: boolean;
  default?: unknown;
  enum?: unknown[];
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  pattern?: string | RegExp;
  minItems?: number;
  maxItems?: number;
  items?: Type | Rule;
  properties?: Named<Type | Rule>;
}

type Input = Named<Type | (Rule & { column?: string })>;
type Params = Named<Type | (Rule & { in?: "query" | "header"; status?: number })>;

interface Operation {
  description?: string;
  method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path?: string;
  where?: string;
  parameters?: Params;
  input?: Input;
  set?: Named<string | number | boolean>;
  before?: Script;
  run?: Script;
  after?: Script;
  status?: number;
  formats?: Format[];
  errors?: number[];
}

interface Resource {
  description?: string;
  path?: string;
  table?: string;
  query?: string;
  rows?: Script;
  where?: string;
  identifier?: string;
  properties?: Named<Type | { type: Type; description?: string; column?: string; sql?: string; itemOnly?: boolean }>;
  relations?: Named<string | { resource: string; column?: string; by?: string; embed?: string[]; itemOnly?: boolean }>;
  parameters?: Params;
  guard?: Script;
  filters?: Named<Match | (Rule & { match?: Match; property?: string; sql?: string })>;
  sort?: string[];
  order?: string[];
  pageSize?: number;
  formats?: Format[];
  input?: Input;
  operations?: Named<Operation>;
  errors?: number[];
}

type Row = Named<unknown>;

interface Context<Body = Row, Item = Row, Vars = Row> {
  request: { method: string; path: string; headers: Named<string | undefined>; query: Named<string | undefined> };
  params: Row;
  vars: Vars;
  input: Body;
  id: number | string;
  item: Item;
  sql<T = Row>(statement: string, ...values: unknown[]): T[];
  one<T = Row>(statement: string, ...values: unknown[]): T | null;
  fetch<T = Row>(
    url: string,
    options?: { method?: string; headers?: Named<string>; json?: unknown; body?: string; timeout?: number },
  ): { status: number; ok: boolean; headers: Named<string | undefined>; text: string; json: T | null; error: string | null };
  env(name: string): string | null;
  reject(status: number, message: string, about?: { field?: string; parameter?: string; code?: string }): never;
  respond(status: number, body?: unknown, headers?: Named<string>): never;
  log(...values: unknown[]): void;
  json: { encode(value: unknown): string; decode(text: string): unknown };
  time: { now(): string; unix(): number };
  crypto: {
    sha256(text: string): string;
    hmac(key: string, text: string): string;
    equal(a: string | null | undefined, b: string | null | undefined): boolean;
    token(): string;
    uuid(): string;
  };
}
