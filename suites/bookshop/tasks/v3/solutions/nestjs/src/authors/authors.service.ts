import { Injectable } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { In, Repository } from 'typeorm';
import { Author } from '../entities.js';
import { rowsOf } from '../jsonapi/documents.js';
import type { PageQuery } from '../jsonapi/query.js';

@Injectable()
export class AuthorsService {
  constructor(@InjectRepository(Author) private readonly authors: Repository<Author>) {}

  async find(id: number): Promise<Author | null> {
    return (await this.withIds([id]))[0] ?? null;
  }

  async list(query: PageQuery): Promise<[Author[], number]> {
    const [authors, total] = await this.authors.findAndCount({ order: { id: 'ASC' }, ...rowsOf(query) });
    return [await this.withIds(authors.map((author) => author.id)), total];
  }

  withIds(ids: number[]): Promise<Author[]> {
    return this.authors
      .createQueryBuilder('author')
      .leftJoinAndSelect('author.books', 'book', 'book.published = true')
      .where({ id: In(ids) })
      .orderBy({ 'author.id': 'ASC', 'book.id': 'ASC' })
      .getMany();
  }
}
