import {
  BadRequestException,
  ConflictException,
  createParamDecorator,
  type ExecutionContext,
  ForbiddenException,
  UnsupportedMediaTypeException,
  ValidationPipe,
} from '@nestjs/common';
import { isObject, type ValidationError } from 'class-validator';
import type { Request } from 'express';
import { SourcedException } from './errors.js';
import { JSON_API, mentions } from './media.js';

function parse(body: unknown): unknown {
  try {
    return JSON.parse(String(body));
  } catch {
    throw new BadRequestException('The body is not JSON.');
  }
}

const ResourceAttributes = createParamDecorator((type: string, context: ExecutionContext): object => {
  const request = context.switchToHttp().getRequest<Request>();
  if (!mentions(request.headers['content-type'], ['profile'])[0]) {
    throw new UnsupportedMediaTypeException(`Send ${JSON_API}.`);
  }
  const document = parse(request.body);
  const data = isObject<{ data?: unknown }>(document) ? document.data : undefined;
  const updates = request.method === 'PATCH';
  if (!isObject<Record<string, unknown>>(data) || typeof data.type !== 'string' || (updates && typeof data.id !== 'string')) {
    throw new BadRequestException('data must be a resource object.');
  }
  const { attributes = {} } = data;
  if (!isObject(attributes)) {
    throw new BadRequestException('data.attributes must be an object.');
  }
  if (data.type !== type || (updates && data.id !== request.params.id)) {
    throw new ConflictException('data is not the resource of this route.');
  }
  if (!updates && 'id' in data) {
    throw new ForbiddenException('The server chooses the id.');
  }
  return attributes;
});

function unprocessable(error: ValidationError, parent: string): SourcedException {
  const pointer = `${parent}/${error.property}`;
  const [detail] = Object.values(error.constraints ?? {});
  if (!detail && error.children?.length) {
    return unprocessable(error.children[0], pointer);
  }
  return new SourcedException(422, detail, { pointer: error.value === undefined ? parent : pointer });
}

const validation = new ValidationPipe({
  validateCustomDecorators: true,
  transform: true,
  whitelist: true,
  exceptionFactory: ([error]) => unprocessable(error, '/data/attributes'),
});

/** Gives a parameter the attributes of the body's resource, valid by the parameter's class. */
export function Attributes(type: string): ParameterDecorator {
  return ResourceAttributes(type, validation);
}
