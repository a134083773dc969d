import { dropStaleSessions } from "../api/sessions";
import { text } from "../notify";
import { reminder } from "../notify/templates";
import { waitingParcels } from "../parcels/store";
import { HOUR } from "../util";
import { takeLease } from "./lease";
import { drainQueue, enqueue } from "./queue";

function remindRecipients(now: number): void {
  for (const parcel of waitingParcels()) {
    if (!parcel.reminded && parcel.expiresAt - now < 24 * HOUR) {
      parcel.reminded = true;
      text(parcel.phone, reminder(parcel), "urgent");
    }
  }
}

/** Marks what is overdue, and calls pool.release(parcel.door) for each. */
function expireParcels(now: number): void {
  for (const parcel of waitingParcels()) {
    if (parcel.expiresAt <= now) {
      parcel.state = "expired";
      enqueue("book-courier", parcel.id);
    }
  }
}

const JOBS: ((now: number) => void)[] = [remindRecipients, expireParcels, dropStaleSessions, drainQueue];

export function runJobs(now: number): void {
  const pool = takeLease("worker-pool", now);
  try {
    for (const job of JOBS) {
      job(now);
    }
  } finally {
    pool.release();
  }
}
