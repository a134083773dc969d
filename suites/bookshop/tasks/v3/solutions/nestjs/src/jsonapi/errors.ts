import { STATUS_CODES } from 'node:http';
import { type ArgumentsHost, Catch, type ExceptionFilter, HttpException, Logger } from '@nestjs/common';
import type { Response } from 'express';
import { JSON_API } from './media.js';

/** An error that says where in the request the fault is. */
export class SourcedException extends HttpException {
  constructor(
    status: number,
    detail: string,
    readonly source: { parameter: string } | { pointer: string },
  ) {
    super(detail, status);
  }
}

@Catch()
export class ErrorFilter implements ExceptionFilter {
  catch(exception: unknown, host: ArgumentsHost): void {
    const known = exception instanceof HttpException;
    if (!known) {
      Logger.error(exception);
    }
    const status = known ? exception.getStatus() : 500;
    const error = {
      status: String(status),
      title: STATUS_CODES[status],
      detail: known ? exception.message : 'The server failed.',
      source: exception instanceof SourcedException ? exception.source : undefined,
    };
    // Express's json() would add a charset.
    const response = host.switchToHttp().getResponse<Response>();
    response.status(status).setHeader('Content-Type', JSON_API).end(JSON.stringify({ errors: [error] }));
  }
}
