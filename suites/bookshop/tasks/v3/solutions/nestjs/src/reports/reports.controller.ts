import { Controller, Get, Header, Query } from '@nestjs/common';
import { ApiOkResponse } from '@nestjs/swagger';
import { SourcedException } from '../jsonapi/errors.js';
import { ApiErrors } from '../jsonapi/openapi.js';
import { DateParameter } from '../jsonapi/query.js';
import { ReportsService } from './reports.service.js';

class Span {
  @DateParameter(true) from: string;
  @DateParameter(true) to: string;
}

@Controller('reports')
@ApiErrors(400, 406)
export class ReportsController {
  constructor(private readonly reports: ReportsService) {}

  @Get('sales')
  @Header('Content-Type', 'text/csv')
  @ApiOkResponse({ description: 'What was sold', content: { 'text/csv': { schema: { type: 'string' } } } })
  async sales(@Query() { from, to }: Span): Promise<string> {
    if (from > to) {
      throw new SourcedException(400, 'from may not be after to.', { parameter: 'from' });
    }
    const sales = await this.reports.sales(from, to);
    const rows = sales.map(({ id, title, copies, revenue }) => `${id},"${title.replaceAll('"', '""')}",${copies},${revenue}\r\n`);
    return ['bookId,title,copies,revenueCents\r\n', ...rows].join('');
  }
}
