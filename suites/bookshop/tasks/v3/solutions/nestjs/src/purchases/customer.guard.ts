import { type CanActivate, createParamDecorator, type ExecutionContext, Injectable, UnauthorizedException } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { Repository } from 'typeorm';
import { Customer, parseId } from '../entities.js';
import type { KnownRequest } from '../jsonapi/lookup.js';

export const CUSTOMER_HEADER = 'X-Customer-Id';

@Injectable()
export class CustomerGuard implements CanActivate {
  constructor(@InjectRepository(Customer) private readonly customers: Repository<Customer>) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const request = context.switchToHttp().getRequest<KnownRequest>();
    request.customerId = parseId(request.get(CUSTOMER_HEADER));
    if (!(await this.customers.existsBy({ id: request.customerId }))) {
      throw new UnauthorizedException(`${CUSTOMER_HEADER} names no customer.`);
    }
    return true;
  }
}

export const CustomerId = createParamDecorator(
  (_: unknown, context: ExecutionContext) => context.switchToHttp().getRequest<KnownRequest>().customerId,
);
