const amount: Rule = { minimum: 0, maximum: 1000000 };

export default {
  table: "book",
  where: "published",
  properties: { id: "integer", title: "string", priceCents: "integer", stock: "integer", publishedOn: "date" },
  relations: { author: "authors" },
  filters: {
    "filter[title]": { property: "title", match: "icontains" },
    "filter[author]": { property: "author.name" },
    "filter[minPrice]": { property: "priceCents", match: "gte", ...amount },
    "filter[maxPrice]": { property: "priceCents", match: "lte", ...amount },
    "filter[publishedFrom]": { property: "publishedOn", match: "gte" },
    "filter[publishedTo]": { property: "publishedOn", match: "lte" },
    "filter[inStock]": { type: "boolean", sql: "(stock > 0) = :value" },
  },
  sort: ["title", "priceCents", "publishedOn"],
  input: { title: { maxLength: 200, pattern: "[^ ]" }, priceCents: amount, stock: amount },
  operations: { list: {}, read: {}, update: {} },
} satisfies Resource;
