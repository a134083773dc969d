import { Classic, Compact, Outdoor } from ".";
import type { Driver } from "./drivers";

const BY_MODEL: Record<string, new () => Driver> = {
  K1: Classic,
  K2: Outdoor,
  K3: Classic,
  M1: Compact,
};

export const commands: { lockerId: string; command: string }[] = [];

/** A locker's id starts with its model, as in K1-0042. */
export function openDoor(lockerId: string, door: number): void {
  const [model] = lockerId.split("-");
  const Kind = BY_MODEL[model];
  if (!Kind) {
    throw new Error(`no driver for ${model}`);
  }
  commands.push({ lockerId, command: new Kind().unlatch(door) });
}
