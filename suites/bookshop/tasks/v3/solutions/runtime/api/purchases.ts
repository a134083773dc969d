import { buy, identify } from "./_shop";

const line: Rule = {
  type: "object",
  properties: {
    bookId: { type: "string", required: true },
    quantity: { type: "integer", required: true, minimum: 1, maximum: 100 },
  },
};

export default {
  table: "purchase",
  parameters: { "X-Customer-Id": { in: "header", type: "integer", required: true, status: 401 } },
  guard: (ctx: Context): unknown => identify(ctx, ctx.params["X-Customer-Id"]),
  where: "customer_id = :customer",
  properties: {
    id: "integer",
    createdAt: "datetime",
    totalCents: "integer",
    lines: {
      type: "array",
      sql: `select json_agg(json_build_object('bookId', b.id::text, 'title', b.title, 'quantity', l.quantity, 'unitPriceCents', l.unit_price_cents) order by l.id)
            from purchase_line l join book b on b.id = l.book_id where l.purchase_id = t.id`,
    },
  },
  order: ["-createdAt", "-id"],
  operations: {
    list: {},
    read: {},
    create: { input: { lines: { required: true, minItems: 1, maxItems: 20, items: line } }, run: buy, errors: [402, 502] },
  },
} satisfies Resource;
