export default {
  path: "/reports/sales",
  query: `select b.id as book_id, b.title, sum(l.quantity) as copies, sum(l.quantity * l.unit_price_cents) as revenue_cents
          from purchase p join purchase_line l on l.purchase_id = p.id join book b on b.id = l.book_id
          where p.created_at >= :from and p.created_at < :to + 1 group by b.id`,
  parameters: { from: { type: "date", required: true }, to: { type: "date", required: true } },
  properties: { bookId: "integer", title: "string", copies: "integer", revenueCents: "integer" },
  order: ["-revenueCents", "title", "bookId"],
  formats: ["csv"],
  operations: {
    list: {
      before(ctx: Context): void {
        if (String(ctx.params.from) > String(ctx.params.to)) ctx.reject(400, "from is after to", { parameter: "from" });
      },
    },
  },
} satisfies Resource;
