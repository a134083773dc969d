import { buy, type Buyer, identify, pay } from "./_shop";

const line: Rule = {
  type: "object",
  properties: {
    bookId: { type: "integer", required: true },
    quantity: { type: "integer", required: true, minimum: 1, maximum: 100 },
  },
};

interface Purchase {
  refundedAt: string | null;
  totalCents: number;
  lines: { bookId: number; quantity: number }[];
}

function refund(ctx: Context<unknown, Purchase, Buyer>): void {
  if (ctx.item.refundedAt) ctx.reject(409, "the purchase is refunded already");
  // Books are locked in the same order as for a purchase.
  for (const { bookId, quantity } of ctx.item.lines.sort((a, b) => a.bookId - b.bookId)) {
    ctx.sql("update book set stock = stock + $2 where id = $1", bookId, quantity);
  }
  ctx.sql("update purchase set refunded_at = now() where id = $1", ctx.id);
  if (pay(ctx, "/refunds", ctx.item.totalCents) !== "approved") ctx.reject(502, "the payment service failed");
}

export default {
  table: "purchase",
  parameters: { "Customer-Id": { in: "header", type: "integer", required: true, status: 401 } },
  guard: (ctx: Context): unknown => identify(ctx, ctx.params["Customer-Id"]),
  where: "customer_id = :customer",
  properties: {
    id: "integer",
    createdAt: "datetime",
    refundedAt: "datetime",
    totalCents: "integer",
    lines: {
      type: "array",
      sql: `select json_agg(json_build_object('bookId', b.id, 'title', b.title, 'quantity', l.quantity, 'unitPriceCents', l.unit_price_cents) order by l.id)
            from purchase_line l join book b on b.id = l.book_id where l.purchase_id = t.id`,
    },
  },
  filters: { refunded: { type: "boolean", sql: "(refunded_at is not null) = :value" } },
  order: ["-createdAt", "-id"],
  operations: {
    list: {},
    read: {},
    create: { input: { lines: { required: true, minItems: 1, maxItems: 20, items: line } }, run: buy, errors: [402, 502] },
    refund: { path: "/{id}/refund", run: refund, errors: [502] },
  },
} satisfies Resource;
