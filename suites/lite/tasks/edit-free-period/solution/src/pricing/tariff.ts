export const GRACE = 36;
export const HOURLY = 4.5;
export const DAILY = 87.5;
export const TAX = 0.21;
