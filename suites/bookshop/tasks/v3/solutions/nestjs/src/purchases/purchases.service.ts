import { ConflictException, Injectable } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { In, Repository } from 'typeorm';
import { Book, parseId, Purchase } from '../entities.js';
import { rowsOf } from '../jsonapi/documents.js';
import { SourcedException } from '../jsonapi/errors.js';
import type { PageQuery } from '../jsonapi/query.js';
import { PaymentsService } from './payments.service.js';
import type { Order } from './purchases.dto.js';

const relations = { lines: { book: true } };

@Injectable()
export class PurchasesService {
  constructor(
    @InjectRepository(Purchase) private readonly purchases: Repository<Purchase>,
    private readonly payments: PaymentsService,
  ) {}

  find(id: number, customerId: number): Promise<Purchase | null> {
    return this.purchases.findOne({ where: { id, customerId }, relations });
  }

  list(query: PageQuery, customerId: number): Promise<[Purchase[], number]> {
    return this.purchases.findAndCount({ where: { customerId }, relations, order: { createdAt: 'DESC', id: 'DESC' }, ...rowsOf(query) });
  }

  create(order: Order, customerId: number): Promise<Purchase> {
    return this.purchases.manager.transaction(async (manager) => {
      // Locks are taken in one order, so that two purchases cannot wait for each other.
      const books = await manager.find(Book, {
        where: { id: In(order.lines.map((line) => parseId(line.bookId))), published: true },
        order: { id: 'ASC' },
        lock: { mode: 'pessimistic_write' },
      });
      const lines = order.lines.map(({ bookId, quantity }, i) => {
        const book = books.find(({ id }) => id === parseId(bookId));
        if (!book) {
          throw new SourcedException(422, 'There is no such book.', { pointer: `/data/attributes/lines/${i}/bookId` });
        }
        book.stock -= quantity;
        return { book, quantity, unitPriceCents: book.priceCents };
      });
      if (books.some((book) => book.stock < 0)) {
        throw new ConflictException('There is not enough stock.');
      }
      const totalCents = lines.reduce((sum, line) => sum + line.quantity * line.unitPriceCents, 0);
      await this.payments.charge(customerId, totalCents);
      await manager.save(books);
      return manager.save(manager.create(Purchase, { customerId, totalCents, lines }));
    });
  }
}
