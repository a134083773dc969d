export { roundCents as whole } from "./money";
export { toInternational as cleanNumber } from "./phone";
export { wallClock as formatDeadline } from "./zoned";

export const HOUR = 3_600_000;
