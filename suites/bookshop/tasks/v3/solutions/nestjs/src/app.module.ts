import { Module } from '@nestjs/common';
import { APP_FILTER, APP_GUARD, APP_PIPE } from '@nestjs/core';
import { TypeOrmModule } from '@nestjs/typeorm';
import { AuthorsController } from './authors/authors.controller.js';
import { AuthorsService } from './authors/authors.service.js';
import { BooksController } from './books/books.controller.js';
import { BooksService } from './books/books.service.js';
import { Author, Book, Customer, Purchase, PurchaseLine } from './entities.js';
import { ErrorFilter } from './jsonapi/errors.js';
import { AcceptGuard } from './jsonapi/media.js';
import { queryValidation } from './jsonapi/query.js';
import { PaymentsService } from './purchases/payments.service.js';
import { PurchasesController } from './purchases/purchases.controller.js';
import { PurchasesService } from './purchases/purchases.service.js';
import { ReportsController } from './reports/reports.controller.js';
import { ReportsService } from './reports/reports.service.js';

@Module({
  imports: [
    TypeOrmModule.forRoot({ type: 'postgres', url: process.env.DATABASE_URL, autoLoadEntities: true }),
    TypeOrmModule.forFeature([Author, Book, Customer, Purchase, PurchaseLine]),
  ],
  controllers: [AuthorsController, BooksController, PurchasesController, ReportsController],
  providers: [
    AuthorsService,
    BooksService,
    PaymentsService,
    PurchasesService,
    ReportsService,
    { provide: APP_FILTER, useClass: ErrorFilter },
    { provide: APP_GUARD, useClass: AcceptGuard },
    { provide: APP_PIPE, useValue: queryValidation },
  ],
})
export class AppModule {}
