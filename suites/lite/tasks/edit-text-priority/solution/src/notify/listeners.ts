import type { Parcel } from "../parcels/store";
import { enqueue } from "./outbox";
import { arrival, extension } from "./templates";

export function announceArrival(parcel: Parcel): void {
  enqueue(parcel.phone, arrival(parcel), "urgent");
}

/** Runs on every "extended" event. */
export function confirmExtension(parcel: Parcel): void {
  enqueue(parcel.phone, extension(parcel), "normal");
}

export function warnOfLockout(parcel: Parcel): void {
  enqueue(parcel.phone, "Too many wrong codes were tried. Ask for a new one.", "urgent");
}
