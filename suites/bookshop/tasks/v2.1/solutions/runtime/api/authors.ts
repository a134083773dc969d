export default {
  table: "author",
  properties: {
    id: "integer",
    name: "string",
    bookCount: { type: "integer", sql: "select count(*) from book b where b.author_id = t.id and b.published" },
  },
  relations: { books: { resource: "books", by: "author_id", embed: ["title"], itemOnly: true } },
  filters: { hasBooks: { type: "boolean", sql: "exists (select from book b where b.author_id = t.id and b.published) = :value" } },
  operations: { list: {}, read: {} },
} satisfies Resource;
