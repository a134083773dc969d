export function sayings(ctx: Context): Row[] {
  const reply = ctx.fetch<{ sayings?: Row[] }>(`${ctx.env("QUOTES_URL") ?? ""}/sayings`);
  const all = reply.json?.sayings;
  return reply.status === 200 && Array.isArray(all) ? all : ctx.reject(502, "the quotation service failed");
}
