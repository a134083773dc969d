import { applyDecorators, ValidationPipe } from '@nestjs/common';
import { ApiProperty, type ApiPropertyOptions } from '@nestjs/swagger';
import { Transform } from 'class-transformer';
import { IsIn, IsInt, IsISO8601, IsOptional, Matches, Max, Min } from 'class-validator';
import { SourcedException } from './errors.js';

export const queryValidation = new ValidationPipe({
  transform: true,
  exceptionFactory: ([{ property, constraints = {} }]) => new SourcedException(400, Object.values(constraints)[0], { parameter: property }),
});

/** Declares a query parameter for both validation and OpenAPI. One that is empty counts as absent. */
export function Parameter(schema: ApiPropertyOptions, ...rules: PropertyDecorator[]): PropertyDecorator {
  const read = (text: unknown): unknown => (schema.type === 'integer' && /^\d+$/.test(String(text)) ? Number(text) : text);
  return applyDecorators(
    ApiProperty({ required: false, ...schema } as ApiPropertyOptions),
    Transform(({ value }) => (value === '' ? undefined : read(value))),
    ...(schema.required ? [] : [IsOptional()]),
    ...rules,
  );
}

export function IntegerParameter(minimum: number, maximum: number): PropertyDecorator {
  return Parameter({ type: 'integer', minimum, maximum }, IsInt(), Min(minimum), Max(maximum));
}

export function DateParameter(required = false): PropertyDecorator {
  return Parameter({ type: 'string', format: 'date', required }, Matches(/^(?!0000)\d{4}-\d\d-\d\d$/), IsISO8601({ strict: true }));
}

export function ChoiceParameter(...choices: string[]): PropertyDecorator {
  return Parameter({ type: 'string', enum: choices }, IsIn(choices));
}

export class PageQuery {
  @IntegerParameter(1, 1_000_000) 'page[number]'?: number;
  @IntegerParameter(1, 50) 'page[size]'?: number;
}
