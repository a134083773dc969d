import { Injectable } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { Repository } from 'typeorm';
import { PurchaseLine } from '../entities.js';

export interface Sale {
  id: number;
  title: string;
  copies: string;
  revenue: string;
}

@Injectable()
export class ReportsService {
  constructor(@InjectRepository(PurchaseLine) private readonly lines: Repository<PurchaseLine>) {}

  sales(from: string, to: string): Promise<Sale[]> {
    return this.lines
      .createQueryBuilder('line')
      .innerJoin('line.purchase', 'purchase')
      .innerJoin('line.book', 'book')
      .select('book.id', 'id')
      .addSelect('book.title', 'title')
      .addSelect('sum(line.quantity)', 'copies')
      .addSelect('sum(line.quantity * line.unitPriceCents)', 'revenue')
      .where("CAST(purchase.createdAt AT TIME ZONE 'UTC' AS date) BETWEEN :from AND :to", { from, to })
      .groupBy('book.id')
      .orderBy({ revenue: 'DESC', 'book.title': 'ASC', 'book.id': 'ASC' })
      .getRawMany<Sale>();
  }
}
