function hasNamedAuthor(ctx: Context): void {
  if (ctx.one("select 1 from book b join author a on a.id = b.author_id where b.id = $1 and b.published and a.name is null", ctx.id)) {
    ctx.reject(422, "a published book needs an author with a name");
  }
}

export default {
  table: "book",
  where: "published",
  properties: { id: "integer", title: "string", authorId: "integer", priceCents: "integer", published: "boolean", publishedOn: "date" },
  filters: { author: { sql: "author_id in (select id from author where name = :value)" } },
  input: {
    title: { required: true, minLength: 1 },
    authorId: { required: true },
    priceCents: { required: true, minimum: 0, maximum: 1000000 },
    published: { default: false },
    publishedOn: { required: true },
  },
  operations: {
    list: {},
    read: {},
    create: { where: "true", set: { stock: 0 }, after: hasNamedAuthor },
    update: { where: "true", after: hasNamedAuthor },
    delete: { where: "true" },
  },
} satisfies Resource;
