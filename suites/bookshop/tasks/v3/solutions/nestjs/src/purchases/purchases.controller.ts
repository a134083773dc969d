import { Controller, Get, Post, Query, Res, UseGuards, UseInterceptors } from '@nestjs/common';
import { ApiHeader } from '@nestjs/swagger';
import type { Response } from 'express';
import { Purchase } from '../entities.js';
import { Attributes } from '../jsonapi/body.js';
import { type Document, page } from '../jsonapi/documents.js';
import { Found, Lookup } from '../jsonapi/lookup.js';
import { DocumentInterceptor } from '../jsonapi/media.js';
import { ApiDocument, ApiDocumentBody, ApiErrors, ApiPage } from '../jsonapi/openapi.js';
import { CUSTOMER_HEADER, CustomerGuard, CustomerId } from './customer.guard.js';
import { Order, PurchaseAttributes, PurchaseQuery, purchaseResource, PurchasesQuery } from './purchases.dto.js';
import { PurchasesService } from './purchases.service.js';

@Controller('purchases')
@UseGuards(CustomerGuard)
@UseInterceptors(DocumentInterceptor)
@ApiHeader({ name: CUSTOMER_HEADER, required: true })
@ApiErrors(400, 401, 406)
export class PurchasesController {
  constructor(private readonly purchases: PurchasesService) {}

  @Get()
  @ApiPage('purchases', PurchaseAttributes)
  async list(@Query() query: PurchasesQuery, @CustomerId() customerId: number): Promise<Document> {
    const [purchases, total] = await this.purchases.list(query, customerId);
    return page('/purchases', query, purchases.map(purchaseResource), total);
  }

  @Get(':id')
  @Lookup(PurchasesService)
  @ApiDocument('purchases', PurchaseAttributes)
  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- it is there to be validated
  show(@Found() purchase: Purchase, @Query() _: PurchaseQuery): Document {
    return { data: purchaseResource(purchase) };
  }

  @Post()
  @ApiDocumentBody('purchases', Order)
  @ApiDocument('purchases', PurchaseAttributes, 201)
  @ApiErrors(402, 403, 502)
  async create(
    @Attributes('purchases') order: Order,
    @CustomerId() customerId: number,
    @Res({ passthrough: true }) response: Response,
  ): Promise<Document> {
    const data = purchaseResource(await this.purchases.create(order, customerId));
    response.location(data.links.self);
    return { data };
  }
}
