import { ApiProperty, IntersectionType, OmitType, PartialType } from '@nestjs/swagger';
import { IsInt, IsString, Matches, Max, Min } from 'class-validator';
import type { Book } from '../entities.js';
import { identifier, resource, type Resource } from '../jsonapi/documents.js';
import { ChoiceParameter, DateParameter, IntegerParameter, PageQuery, Parameter } from '../jsonapi/query.js';

export class BookQuery {
  @ChoiceParameter('author') include?: string;
}

export class BooksQuery extends IntersectionType(PageQuery, BookQuery) {
  @Parameter({ type: 'string' }, Matches(/^[^\0]*$/)) 'filter[title]'?: string;
  @Parameter({ type: 'string' }, Matches(/^[^\0]*$/)) 'filter[author]'?: string;
  @IntegerParameter(0, 1_000_000) 'filter[minPrice]'?: number;
  @IntegerParameter(0, 1_000_000) 'filter[maxPrice]'?: number;
  @DateParameter() 'filter[publishedFrom]'?: string;
  @DateParameter() 'filter[publishedTo]'?: string;
  @ChoiceParameter('true', 'false') 'filter[inStock]'?: string;
  @Parameter({ type: 'string' }, Matches(/^(-?(title|priceCents|publishedOn)(,(?!$)|$))+$/)) sort?: string;
}

export class BookAttributes {
  @ApiProperty({ maxLength: 200 }) @IsString() @Matches(/^(?! *$)[^\0]{1,200}$/u) title: string;
  @ApiProperty({ type: 'integer' }) @IsInt() @Min(0) @Max(1_000_000) priceCents: number;
  @ApiProperty({ type: 'integer' }) @IsInt() @Min(0) @Max(1_000_000) stock: number;
  @ApiProperty({ format: 'date' }) publishedOn: string;
}

export class BookChanges extends PartialType(OmitType(BookAttributes, ['publishedOn']), { skipNullProperties: false }) {}

export function bookResource({ id, authorId, title, priceCents, stock, publishedOn }: Book): Resource {
  const attributes: BookAttributes = { title, priceCents, stock, publishedOn };
  return resource('books', id, attributes, { author: { data: identifier('authors', authorId) } });
}
