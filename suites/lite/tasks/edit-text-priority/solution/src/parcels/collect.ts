import { generateCode, normalize } from "../codes";
import { settings } from "../config";
import { poolOf } from "../doors";
import { openDoor } from "../doors/controller";
import { publish } from "../events/bus";
import * as notify from "../notify";
import { arrival } from "../notify/templates";
import { overstay } from "../pricing";
import * as phone from "../util/phone";
import { findParcel } from "./store";

export function collectParcel(request: { parcelId: string; code: string }): { door: number; due: number } {
  const parcel = findParcel(request.parcelId);
  const limit = settings().maxWrongCodes;
  if (parcel.wrongCodes >= limit) {
    throw new Error("the door is locked");
  }
  if (normalize(request.code) !== parcel.code) {
    if (++parcel.wrongCodes === limit) {
      publish("locked", parcel);
    }
    throw new Error("wrong code");
  }
  openDoor(parcel.lockerId, parcel.door);
  poolOf(parcel.lockerId).release(parcel.door);
  parcel.state = "collected";
  publish("collected", parcel);
  return { door: parcel.door, due: overstay(parcel, Date.now()) };
}

export function resendCode(request: { parcelId: string; phone: string }): void {
  const parcel = findParcel(request.parcelId);
  if (phone.normalize(request.phone) !== parcel.phone) {
    throw new Error("that is not the recipient's number");
  }
  parcel.code = generateCode();
  parcel.wrongCodes = 0;
  notify.text(parcel.phone, arrival(parcel), "urgent");
}
