import type { PageQuery } from './query.js';

export interface Resource {
  type: string;
  id: string;
  links: { self: string };
  attributes: object;
  relationships?: object;
}

export interface Document {
  data: Resource | Resource[];
  included?: Resource[];
  meta?: { total: number };
  links?: Record<string, string | null>;
}

export function identifier(type: string, id: number): { type: string; id: string } {
  return { type, id: String(id) };
}

export function resource(type: string, id: number, attributes: object, relationships?: object): Resource {
  return { ...identifier(type, id), links: { self: `/${type}/${id}` }, attributes, relationships };
}

/** The rows of a page, as TypeORM takes them. */
export function rowsOf(query: PageQuery): { skip: number; take: number } {
  const take = query['page[size]'] ?? 10;
  return { skip: ((query['page[number]'] ?? 1) - 1) * take, take };
}

export function page(path: string, query: PageQuery, data: Resource[], total: number): Document {
  const kept = Object.entries(query).filter(([name, value]) => name !== 'page[number]' && value !== undefined);
  const link = (number: number): string => `${path}?${new URLSearchParams([...kept, ['page[number]', String(number)]]).toString()}`;
  const number = query['page[number]'] ?? 1;
  const last = Math.max(1, Math.ceil(total / rowsOf(query).take));
  const links = { first: link(1), last: link(last), prev: number > 1 ? link(number - 1) : null, next: number < last ? link(number + 1) : null };
  return { data, meta: { total }, links };
}
