import { ApiProperty, IntersectionType } from '@nestjs/swagger';
import type { Author } from '../entities.js';
import { identifier, resource, type Resource } from '../jsonapi/documents.js';
import { ChoiceParameter, PageQuery } from '../jsonapi/query.js';

export class AuthorQuery {
  @ChoiceParameter('books') include?: string;
}

export class AuthorsQuery extends IntersectionType(PageQuery, AuthorQuery) {}

export class AuthorAttributes {
  @ApiProperty({ type: String, nullable: true }) name: string | null;
  @ApiProperty({ type: 'integer' }) bookCount: number;
}

export function authorResource({ id, name, books }: Author): Resource {
  const attributes: AuthorAttributes = { name, bookCount: books.length };
  return resource('authors', id, attributes, { books: { data: books.map((book) => identifier('books', book.id)) } });
}
