import { STATUS_CODES } from 'node:http';
import { applyDecorators, type Type } from '@nestjs/common';
import { ApiBody, ApiConsumes, ApiExtraModels, ApiResponse, getSchemaPath, type SchemaObject } from '@nestjs/swagger';
import { JSON_API } from './media.js';

const text = { type: 'string' };
const object = (properties: SchemaObject['properties']): SchemaObject => ({ type: 'object', properties });
const array = (items: SchemaObject): SchemaObject => ({ type: 'array', items });

function resource(type: string, attributes: Type): SchemaObject {
  return object({ type: { ...text, enum: [type] }, id: text, attributes: { $ref: getSchemaPath(attributes) } });
}

function answer(status: number, schema: SchemaObject): MethodDecorator & ClassDecorator {
  return ApiResponse({ status, description: STATUS_CODES[status], content: { [JSON_API]: { schema } } });
}

export function ApiErrors(...statuses: number[]): MethodDecorator & ClassDecorator {
  const error = object({ status: text, title: text, detail: text, source: object({ parameter: text, pointer: text }) });
  return applyDecorators(...statuses.map((status) => answer(status, object({ errors: array(error) }))));
}

export function ApiDocument(type: string, attributes: Type, status = 200): MethodDecorator {
  return applyDecorators(ApiExtraModels(attributes), answer(status, object({ data: resource(type, attributes) })));
}

export function ApiPage(type: string, attributes: Type): MethodDecorator {
  const link = { ...text, nullable: true };
  const links = object({ first: text, last: text, prev: link, next: link });
  const schema = object({ data: array(resource(type, attributes)), meta: object({ total: { type: 'integer' } }), links });
  return applyDecorators(ApiExtraModels(attributes), answer(200, schema));
}

export function ApiDocumentBody(type: string, attributes: Type): MethodDecorator {
  const schema = object({ data: resource(type, attributes) });
  return applyDecorators(ApiExtraModels(attributes), ApiConsumes(JSON_API), ApiBody({ schema }), ApiErrors(409, 415, 422));
}
