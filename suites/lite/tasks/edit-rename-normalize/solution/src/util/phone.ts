/** Returns a number in international form. */
export function toInternational(raw: string): string {
  const digits = raw.replace(/[^\d+]/g, "").replace(/^00/, "+").replace(/^0/, "+31");
  if (!/^\+\d{8,15}$/.test(digits)) {
    throw new Error("that is not a phone number");
  }
  return digits;
}
