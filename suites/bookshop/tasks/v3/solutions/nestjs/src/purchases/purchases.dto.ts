import { ApiProperty, IntersectionType } from '@nestjs/swagger';
import { Type } from 'class-transformer';
import { ArrayMaxSize, ArrayMinSize, IsEmpty, IsInt, IsOptional, IsString, Max, Min, ValidateNested } from 'class-validator';
import type { Purchase } from '../entities.js';
import { resource, type Resource } from '../jsonapi/documents.js';
import { PageQuery } from '../jsonapi/query.js';

export class PurchaseQuery {
  @IsOptional() @IsEmpty() include?: string;
}

export class PurchasesQuery extends IntersectionType(PageQuery, PurchaseQuery) {}

export class OrderLine {
  @ApiProperty() @IsString() bookId: string;
  @ApiProperty({ type: 'integer', minimum: 1, maximum: 100 }) @IsInt() @Min(1) @Max(100) quantity: number;
}

export class Order {
  @ApiProperty({ type: [OrderLine], minItems: 1, maxItems: 20 })
  @ArrayMinSize(1)
  @ArrayMaxSize(20)
  @ValidateNested()
  @Type(() => OrderLine)
  lines: OrderLine[];
}

class PaidLine extends OrderLine {
  @ApiProperty() title: string;
  @ApiProperty({ type: 'integer' }) unitPriceCents: number;
}

export class PurchaseAttributes {
  @ApiProperty() createdAt: Date;
  @ApiProperty({ type: 'integer' }) totalCents: number;
  @ApiProperty({ type: [PaidLine] }) lines: PaidLine[];
}

export function purchaseResource({ id, createdAt, totalCents, lines }: Purchase): Resource {
  const attributes: PurchaseAttributes = {
    createdAt,
    totalCents,
    lines: lines
      .toSorted((a, b) => a.id - b.id)
      .map(({ book, quantity, unitPriceCents }) => ({ bookId: String(book.id), title: book.title, quantity, unitPriceCents })),
  };
  return resource('purchases', id, attributes);
}
