import {
  type CallHandler,
  type CanActivate,
  type ExecutionContext,
  Injectable,
  type NestInterceptor,
  NotAcceptableException,
  StreamableFile,
} from '@nestjs/common';
import type { Request } from 'express';
import { map, type Observable } from 'rxjs';

export const JSON_API = 'application/vnd.api+json';

/** For each time that a header names the JSON:API type, tells whether it has only the allowed parameters. */
export function mentions(header: string | undefined, allowed: string[]): boolean[] {
  return (header ?? '')
    .toLowerCase()
    .replace(/"(\\.|[^"\\])*"/g, '')
    .split(',')
    .map((range) => range.split(';').map((part) => part.split('=')[0].trim()))
    .filter(([type]) => type === JSON_API)
    .map(([, ...names]) => names.every((name) => allowed.includes(name)));
}

@Injectable()
export class AcceptGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    const plain = mentions(context.switchToHttp().getRequest<Request>().headers.accept, ['profile', 'q']);
    if (plain.length > 0 && !plain.includes(true)) {
      throw new NotAcceptableException(`Accept ${JSON_API} with no parameter.`);
    }
    return true;
  }
}

/** Sends what a handler returns under the JSON:API type, with no charset. */
@Injectable()
export class DocumentInterceptor implements NestInterceptor {
  intercept(_: ExecutionContext, next: CallHandler): Observable<StreamableFile> {
    return next.handle().pipe(map((document) => new StreamableFile(Buffer.from(JSON.stringify(document)), { type: JSON_API })));
  }
}
