import { Injectable } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { And, type FindOperator, type FindOptionsWhere, ILike, LessThanOrEqual, MoreThan, MoreThanOrEqual, Repository } from 'typeorm';
import { Book } from '../entities.js';
import { rowsOf } from '../jsonapi/documents.js';
import type { BookChanges, BooksQuery } from './books.dto.js';

function range<T>(least?: T, most?: T): FindOperator<T> | undefined {
  const bounds = [...(least === undefined ? [] : [MoreThanOrEqual(least)]), ...(most === undefined ? [] : [LessThanOrEqual(most)])];
  return bounds.length > 0 ? And<T>(...bounds) : undefined;
}

@Injectable()
export class BooksService {
  constructor(@InjectRepository(Book) private readonly books: Repository<Book>) {}

  find(id: number): Promise<Book | null> {
    return this.books.findOneBy({ id, published: true });
  }

  list(query: BooksQuery): Promise<[Book[], number]> {
    const { 'filter[title]': title, 'filter[author]': name, 'filter[inStock]': inStock } = query;
    const filters: FindOptionsWhere<Book> = {
      published: true,
      title: title && ILike(`%${title.replace(/[\\%_]/g, '\\$&')}%`),
      author: name ? { name } : undefined,
      priceCents: range(query['filter[minPrice]'], query['filter[maxPrice]']),
      publishedOn: range(query['filter[publishedFrom]'], query['filter[publishedTo]']),
      stock: inStock ? (inStock === 'true' ? MoreThan(0) : 0) : undefined,
    };
    const where = Object.fromEntries(Object.entries(filters).filter(([, value]) => value !== undefined));
    const order: Record<string, 'ASC' | 'DESC'> = {};
    for (const term of [...(query.sort?.split(',') ?? []), 'id']) {
      order[term.replace('-', '')] ??= term.startsWith('-') ? 'DESC' : 'ASC';
    }
    return this.books.findAndCount({ where, order, ...rowsOf(query) });
  }

  async update(id: number, changes: BookChanges): Promise<Book> {
    await this.books.save({ ...changes, id });
    return this.books.findOneByOrFail({ id });
  }
}
