import { Column, CreateDateColumn, Entity, JoinColumn, ManyToOne, OneToMany, PrimaryGeneratedColumn, type Relation } from 'typeorm';

/** Reads an id as the API writes it. For any other text it gives one that no row has. */
export function parseId(text: unknown): number {
  return typeof text === 'string' && /^[1-9]\d*$/.test(text) && Number(text) < 2 ** 31 ? Number(text) : -1;
}

@Entity()
export class Author {
  @PrimaryGeneratedColumn() id: number;
  @Column('text', { nullable: true }) name: string | null;
  @OneToMany(() => Book, (book) => book.author) books: Relation<Book>[];
}

@Entity()
export class Book {
  @PrimaryGeneratedColumn() id: number;
  @Column({ name: 'author_id' }) authorId: number;
  @Column('text') title: string;
  @Column({ name: 'price_cents' }) priceCents: number;
  @Column() stock: number;
  @Column() published: boolean;
  @Column('date', { name: 'published_on' }) publishedOn: string;

  @ManyToOne(() => Author, (author) => author.books)
  @JoinColumn({ name: 'author_id' })
  author: Relation<Author>;
}

@Entity()
export class Customer {
  @PrimaryGeneratedColumn() id: number;
}

@Entity()
export class Purchase {
  @PrimaryGeneratedColumn() id: number;
  @Column({ name: 'customer_id' }) customerId: number;
  @CreateDateColumn({ name: 'created_at', type: 'timestamptz' }) createdAt: Date;
  @Column({ name: 'total_cents' }) totalCents: number;
  @OneToMany(() => PurchaseLine, (line) => line.purchase, { cascade: ['insert'] }) lines: Relation<PurchaseLine>[];
}

@Entity()
export class PurchaseLine {
  @PrimaryGeneratedColumn() id: number;
  @Column() quantity: number;
  @Column({ name: 'unit_price_cents' }) unitPriceCents: number;

  @ManyToOne(() => Purchase, (purchase) => purchase.lines)
  @JoinColumn({ name: 'purchase_id' })
  purchase: Relation<Purchase>;

  @ManyToOne(() => Book)
  @JoinColumn({ name: 'book_id' })
  book: Relation<Book>;
}
