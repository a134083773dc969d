import {
  applyDecorators,
  type CanActivate,
  createParamDecorator,
  type ExecutionContext,
  Inject,
  mixin,
  NotFoundException,
  type Type,
  UseGuards,
} from '@nestjs/common';
import { ApiParam } from '@nestjs/swagger';
import type { Request } from 'express';
import { parseId } from '../entities.js';
import { ApiErrors } from './openapi.js';

export type KnownRequest = Request & { customerId: number; found: unknown };

interface Finder {
  find(id: number, customerId: number): Promise<object | null>;
}

/** Loads the row that the path names. It is a guard, and not a pipe, so that 404 comes before any error of a pipe. */
export function Lookup(service: Type<Finder>): MethodDecorator {
  class LookupGuard implements CanActivate {
    constructor(@Inject(service) private readonly finder: Finder) {}

    async canActivate(context: ExecutionContext): Promise<boolean> {
      const request = context.switchToHttp().getRequest<KnownRequest>();
      request.found = await this.finder.find(parseId(request.params.id), request.customerId);
      if (!request.found) {
        throw new NotFoundException('The id names nothing.');
      }
      return true;
    }
  }
  return applyDecorators(UseGuards(mixin(LookupGuard)), ApiParam({ name: 'id', type: String }), ApiErrors(404));
}

export const Found = createParamDecorator((_: unknown, context: ExecutionContext) => context.switchToHttp().getRequest<KnownRequest>().found);
