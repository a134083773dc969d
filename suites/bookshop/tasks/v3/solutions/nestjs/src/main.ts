import { NestFactory } from '@nestjs/core';
import type { NestExpressApplication } from '@nestjs/platform-express';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import { AppModule } from './app.module.js';

const app = await NestFactory.create<NestExpressApplication>(AppModule, { bodyParser: false });
// A body is parsed only after the guards, since their errors come first.
app.useBodyParser('raw', { type: () => true });
const document = SwaggerModule.createDocument(app, new DocumentBuilder().setTitle('Bookshop').setVersion('3').build());
SwaggerModule.setup('openapi', app, document, { ui: false, raw: ['json'], jsonDocumentUrl: 'openapi.json' });
await app.listen(Number(process.env.PORT), '127.0.0.1');
