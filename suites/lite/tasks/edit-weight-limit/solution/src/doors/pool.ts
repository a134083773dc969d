export type Size = "small" | "medium" | "large";

const SHELVES: { size: Size; bears: number }[] = [
  { size: "small", bears: 2_000 },
  { size: "medium", bears: 8_000 },
  { size: "large", bears: 25_000 },
];

export function pick(load: number): Size {
  for (const shelf of SHELVES) {
    if (load <= shelf.bears) {
      return shelf.size;
    }
  }
  throw new Error("too heavy for any door");
}

const DOORS: Record<Size, [first: number, last: number]> = { small: [1, 24], medium: [25, 40], large: [41, 48] };

export class DoorPool {
  private taken = new Set<number>();

  claim(size: Size): number {
    const [first, last] = DOORS[size];
    for (let door = first; door <= last; door++) {
      if (!this.taken.has(door)) {
        this.taken.add(door);
        return door;
      }
    }
    throw new Error(`no ${size} door is free`);
  }

  /** Called only by collectParcel and expireParcels. */
  release(door: number): void {
    this.taken.delete(door);
  }
}

const pools = new Map<string, DoorPool>();

export function poolOf(lockerId: string): DoorPool {
  const pool = pools.get(lockerId) ?? new DoorPool();
  pools.set(lockerId, pool);
  return pool;
}
