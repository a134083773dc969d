const amount: Rule = { minimum: 0, maximum: 1000000 };

export default {
  table: "book",
  where: "published",
  properties: { id: "integer", title: "string", priceCents: "integer", stock: "integer", publishedOn: "date" },
  relations: { author: { resource: "authors", embed: ["name"] } },
  filters: {
    title: "icontains",
    author: { property: "author.name" },
    "priceCents[gte]": { property: "priceCents", match: "gte", ...amount },
    "priceCents[lte]": { property: "priceCents", match: "lte", ...amount },
    "publishedOn[gte]": { property: "publishedOn", match: "gte" },
    "publishedOn[lte]": { property: "publishedOn", match: "lte" },
    inStock: { type: "boolean", sql: "(stock > 0) = :value" },
    q: {
      maxLength: 100,
      sql: `not exists (select from unnest(string_to_array(lower(:value), ' ')) word, author a
                        where a.id = t.author_id and strpos(lower(concat_ws(' ', t.title, a.name)), word) = 0)`,
    },
  },
  pageSize: 15,
  sort: ["title", "priceCents", "publishedOn"],
  input: { title: { maxLength: 200, pattern: "[^ ]" }, priceCents: amount, stock: amount },
  operations: { list: {}, read: {}, update: {} },
} satisfies Resource;
