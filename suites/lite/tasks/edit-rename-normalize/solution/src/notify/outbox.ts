import { toInternational } from "../util/phone";

export type Priority = "normal" | "urgent";

export const sent: { to: string; body: string; priority: Priority }[] = [];

/** Queues an SMS for the host to send. */
export function enqueue(phone: string, body: string, priority: Priority = "normal"): void {
  sent.push({ to: toInternational(phone), body, priority });
}
