import { Controller, Get, Patch, Query, UseInterceptors } from '@nestjs/common';
import { authorResource } from '../authors/authors.dto.js';
import { AuthorsService } from '../authors/authors.service.js';
import { Book } from '../entities.js';
import { Attributes } from '../jsonapi/body.js';
import { type Document, page, type Resource } from '../jsonapi/documents.js';
import { Found, Lookup } from '../jsonapi/lookup.js';
import { DocumentInterceptor } from '../jsonapi/media.js';
import { ApiDocument, ApiDocumentBody, ApiErrors, ApiPage } from '../jsonapi/openapi.js';
import { BookAttributes, BookChanges, BookQuery, bookResource, BooksQuery } from './books.dto.js';
import { BooksService } from './books.service.js';

@Controller('books')
@UseInterceptors(DocumentInterceptor)
@ApiErrors(400, 406)
export class BooksController {
  constructor(
    private readonly books: BooksService,
    private readonly authors: AuthorsService,
  ) {}

  @Get()
  @ApiPage('books', BookAttributes)
  async list(@Query() query: BooksQuery): Promise<Document> {
    const [books, total] = await this.books.list(query);
    return { ...page('/books', query, books.map(bookResource), total), included: await this.included(query, books) };
  }

  @Get(':id')
  @Lookup(BooksService)
  @ApiDocument('books', BookAttributes)
  async show(@Found() book: Book, @Query() query: BookQuery): Promise<Document> {
    return { data: bookResource(book), included: await this.included(query, [book]) };
  }

  @Patch(':id')
  @Lookup(BooksService)
  @ApiDocumentBody('books', BookChanges)
  @ApiDocument('books', BookAttributes)
  async update(@Found() book: Book, @Attributes('books') changes: BookChanges): Promise<Document> {
    return { data: bookResource(await this.books.update(book.id, changes)) };
  }

  private async included(query: BookQuery, books: Book[]): Promise<Resource[] | undefined> {
    return query.include ? (await this.authors.withIds(books.map((book) => book.authorId))).map(authorResource) : undefined;
  }
}
