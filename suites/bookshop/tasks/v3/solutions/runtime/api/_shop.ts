export interface Buyer {
  customer: number;
}

interface Line {
  bookId: number | string;
  quantity: number;
}

interface Offer {
  id: number;
  price: number;
}

export function identify(ctx: Context, id: unknown): Buyer {
  return ctx.one<Buyer>("select id as customer from customer where id = $1::bigint", id) ?? ctx.reject(401, "no customer is identified");
}

/** Returns the payment service's status, if it gives one. */
export function pay(ctx: Context<unknown, unknown, Buyer>, path: string, amountCents: number): string | undefined {
  const json = { customerId: ctx.vars.customer, amountCents };
  const reply = ctx.fetch<{ status?: string }>(`${ctx.env("PAYMENTS_URL") ?? ""}${path}`, { json, timeout: 2000 });
  return reply.status === 200 ? reply.json?.status : undefined;
}

export function buy(ctx: Context<{ lines: Line[] }, unknown, Buyer>): number | undefined {
  // Locking in order of id keeps two purchases from waiting for each other.
  const offers = ctx.sql<Offer>(
    "select id, price_cents as price from book where id::text = any($1) and published order by id for update",
    ctx.input.lines.map((line) => line.bookId),
  );
  const lines = ctx.input.lines.map(({ bookId, quantity }, i) => ({
    book: offers.find((o) => String(o.id) === String(bookId)) ?? ctx.reject(422, "there is no such book", { field: `lines/${String(i)}/bookId` }),
    quantity,
  }));
  const total = lines.reduce((sum, line) => sum + line.quantity * line.book.price, 0);
  const id = ctx.one<{ id: number }>("insert into purchase (customer_id, total_cents) values ($1, $2) returning id", ctx.vars.customer, total)?.id;
  for (const { book, quantity } of lines) {
    if (!ctx.one("update book set stock = stock - $2 where id = $1 and stock >= $2 returning id", book.id, quantity)) {
      ctx.reject(409, "there is not enough stock");
    }
    ctx.sql("insert into purchase_line (purchase_id, book_id, quantity, unit_price_cents) values ($1, $2, $3, $4)", id, book.id, quantity, book.price);
  }
  const status = pay(ctx, "/charges", total);
  if (status === "declined") ctx.reject(402, "the payment was declined");
  if (status !== "approved") ctx.reject(502, "the payment service failed");
  return id;
}
