import { Controller, Get, Query, UseInterceptors } from '@nestjs/common';
import { bookResource } from '../books/books.dto.js';
import { Author } from '../entities.js';
import { type Document, page, type Resource } from '../jsonapi/documents.js';
import { Found, Lookup } from '../jsonapi/lookup.js';
import { DocumentInterceptor } from '../jsonapi/media.js';
import { ApiDocument, ApiErrors, ApiPage } from '../jsonapi/openapi.js';
import { AuthorAttributes, AuthorQuery, authorResource, AuthorsQuery } from './authors.dto.js';
import { AuthorsService } from './authors.service.js';

function included(query: AuthorQuery, authors: Author[]): Resource[] | undefined {
  return query.include ? authors.flatMap((author) => author.books).map(bookResource) : undefined;
}

@Controller('authors')
@UseInterceptors(DocumentInterceptor)
@ApiErrors(400, 406)
export class AuthorsController {
  constructor(private readonly authors: AuthorsService) {}

  @Get()
  @ApiPage('authors', AuthorAttributes)
  async list(@Query() query: AuthorsQuery): Promise<Document> {
    const [authors, total] = await this.authors.list(query);
    return { ...page('/authors', query, authors.map(authorResource), total), included: included(query, authors) };
  }

  @Get(':id')
  @Lookup(AuthorsService)
  @ApiDocument('authors', AuthorAttributes)
  show(@Found() author: Author, @Query() query: AuthorQuery): Document {
    return { data: authorResource(author), included: included(query, [author]) };
  }
}
